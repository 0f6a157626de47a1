# Stands in for Ubuntu's restriction, which Debian's kernel lacks: all is allowed but new user namespaces, and a
# program that has a profile of its own runs under that.
abi <abi/4.0>,

profile restricted flags=(attach_disconnected,mediate_deleted) {
  capability,
  dbus,
  io_uring,
  mount,
  mqueue,
  network,
  pivot_root,
  ptrace,
  signal,
  umount,
  unix,
  /{,**} rwlkm,
  /** pix,
}
