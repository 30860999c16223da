"""The ways in which code reaches what is not in it. Identity doubts them all, and play may use no reader."""

# Of files, the environment and the process. Only a library's function of such a name counts, ...
READERS = {"input", "open", "load", "memmap", "getpid", "times", "listdir", "stat", "exists"}
# ... but these are telling as the name of any attribute.
READING_NAMES = {"read_text", "read_bytes", "write_text", "write_bytes", "read_csv", "loadtxt", "genfromtxt"}
READING_NAMES |= {"fromfile", "environ", "getenv"}

# Of variables whose names are worked out, in the same two kinds.
REFLECTION = {"eval", "exec", "globals", "__import__", "_getframe"}
REFLECTING_NAMES = {"__doc__", "__globals__"}

# Anything in these may do either.
PACKAGES = {"os", "posix", "posixpath", "genericpath", "io", "_io", "glob", "gzip", "subprocess", "socket"}
PACKAGES |= {"sqlite3", "_sqlite3", "shelve", "urllib", "requests", "importlib", "inspect", "ctypes"}


def is_reader(name: str) -> bool:
    """Whether a library's function of this name reads outside the process's own variables."""
    return name in READERS or name in READING_NAMES or name.startswith(("read_", "scan_"))
