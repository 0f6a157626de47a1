"""Threads, a process pool, a semaphore and a subprocess."""
import concurrent.futures
import multiprocessing
import subprocess

with concurrent.futures.ThreadPoolExecutor(4) as threads:
    first = sum(threads.map(abs, range(-6, 0)))
with multiprocessing.get_context("fork").Pool(2) as pool:
    second = sum(pool.map(abs, range(-5, 0)))
print(first + second + int(subprocess.check_output(["echo", "6"])))
