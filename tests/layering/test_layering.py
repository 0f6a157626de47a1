#!/usr/bin/env python3
"""Holds every #include of the programs against the table in layers.txt."""

import re
import tempfile
import unittest
from pathlib import Path, PurePath

HERE = Path(__file__).resolve().parent
PROGRAMS = ("client", "common", "daemon")
WIRE = "common/rpc"
MAY_KNOW_THE_WIRE = re.compile(r"common/rpc|daemon/api|daemon/rpc|client(/.*)?")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:"(.*?)"|<((?:client|common|daemon|tests)/.*?)>)', re.MULTILINE)


def read_table(table: str, faults: list[str]) -> dict[str, set[str]]:
    """Each folder, with all that it may include: itself, what it names, and what those may."""
    reach: dict[str, set[str]] = {}
    for line in table.splitlines():
        folder, _, named = (part.strip() for part in line.partition("#")[0].partition(":"))
        if not folder:
            continue
        if folder in reach:
            faults.append(f"the table has {folder} twice")
        allowed = {folder}
        for lower in named.split():
            if lower not in reach:
                faults.append(f"the table lets {folder} include {lower}, which is on no earlier line")
            allowed |= reach.get(lower, set())
        if WIRE in allowed and not MAY_KNOW_THE_WIRE.fullmatch(folder):
            faults.append(f"the table lets {folder} include {WIRE}, whose types belong to the API and the client")
        reach[folder] = allowed
    return reach


def faults_in(root: Path, table: str) -> list[str]:
    faults: list[str] = []
    reach = read_table(table, faults)
    sources = sorted(path.relative_to(root) for program in PROGRAMS for path in (root / program).rglob("*.[ch]pp"))
    folders = {str(source.parent) for source in sources}
    faults += [f"the table lacks {folder}" for folder in sorted(folders - set(reach))]
    faults += [f"the table has {folder}, which holds no source" for folder in sorted(set(reach) - folders)]
    for source in sources:
        allowed = reach.get(str(source.parent))
        for quoted, bracketed in INCLUDE.findall((root / source).read_text(encoding="utf-8-sig")):
            # A header is named from the root, so one that is named in any other way is in no allowed folder.
            if allowed and str(PurePath(quoted or bracketed).parent) not in allowed:
                faults.append(f"{source} may not include {quoted or bracketed}")
    return faults


class Layering(unittest.TestCase):
    maxDiff = None

    def faults_with(self, table: str, files: dict[str, str]) -> list[str]:
        with tempfile.TemporaryDirectory() as root:
            for name, text in files.items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text, encoding="utf-8")
            return faults_in(Path(root), table)

    def test_the_programs_keep_to_the_table(self) -> None:
        self.assertEqual(faults_in(HERE.parent.parent, (HERE / "layers.txt").read_text(encoding="utf-8-sig")), [])

    def test_an_include_of_a_higher_folder_is_found_however_it_is_spelled(self) -> None:
        table = "common/a:\ncommon/b: common/a\ndaemon/c: common/b\n"
        files = {"common/a/a.hpp": "#include <string>\n", "common/b/b.hpp": "",
                 "daemon/c/c.hpp": '#include "common/a/a.hpp"\n'}
        self.assertEqual(self.faults_with(table, files), [])
        for line in ('#include "daemon/c/c.hpp"', "  #  include <daemon/c/c.hpp>", '\ufeff#include "daemon/c/c.hpp"\r',
                     '#include "../../daemon/c/c.hpp"', '#include "common/b/../../daemon/c/c.hpp"'):
            with self.subTest(line):
                self.assertRegex("\n".join(self.faults_with(table, {**files, "common/b/b.hpp": line + "\n"})),
                                 r"^common/b/b.hpp may not include \S*daemon/c/c.hpp$")

    def test_a_cycle_cannot_be_written_into_the_table(self) -> None:
        files = {"common/a/a.hpp": "", "common/b/b.hpp": ""}
        self.assertEqual(self.faults_with("common/a: common/b\ncommon/b: common/a", files),
                         ["the table lets common/a include common/b, which is on no earlier line"])
        self.assertEqual(self.faults_with("common/a:\ncommon/b: common/a\ncommon/a: common/b", files),
                         ["the table has common/a twice"])

    def test_the_core_cannot_be_given_the_wire_types(self) -> None:
        files = {"common/rpc/a.hpp": "", "daemon/rpc/b.hpp": "", "daemon/core/c.hpp": ""}
        [fault] = self.faults_with("common/rpc:\ndaemon/rpc: common/rpc\ndaemon/core: daemon/rpc", files)
        self.assertIn("lets daemon/core include common/rpc", fault)

    def test_the_table_has_exactly_the_folders(self) -> None:
        self.assertEqual(self.faults_with("common/old:", {"common/new/a.cpp": ""}),
                         ["the table lacks common/new", "the table has common/old, which holds no source"])


if __name__ == "__main__":
    unittest.main()
