"""The files of ci/package, and roots that hold nothing of the checkout or of this machine's libraries."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from helpers import BUILD, TOP, sh

CACHE = Path(os.environ.get("ASSAY_CACHE", Path.home() / ".cache/assay"))


@functools.cache
def built(machine="x86_64"):
    sh(TOP / "ci/package", "--arch", machine, timeout=3600)
    return BUILD / "packages"


def package(suffix, machine="x86_64"):
    (file,) = built(machine).glob(f"assay-*{machine}{suffix}")
    return file


def unpack_tarball(folder, machine="x86_64"):
    folder.mkdir(parents=True)
    sh("tar", "-xf", package(".tar.gz", machine), "-C", folder, "--strip-components=1")
    return folder


def from_conda(name, *packages):
    sh("bash", "-c", 'source ci/lib.sh; conda_packages "$@"', "-", CACHE / name, *packages, cwd=TOP, timeout=1800)
    return CACHE / name


def debian_root(root, name, *packages):
    """These packages and their dependencies, unpacked. Its users are root and nobody."""
    sh(TOP / "ci/sysroot", CACHE / "sysroot" / name, "bookworm", "amd64", *packages)
    shutil.copytree(CACHE / "sysroot" / name, root, symlinks=True)
    return furnished(root)


def furnished(root):
    for folder in ("dev", "proc", "sys", "etc", "tmp", "var/tmp"):
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder).chmod(0o1777 if "tmp" in folder else 0o755)
    (root / "etc/passwd").write_text("root:*:0:0::/root:/bin/sh\nnobody:*:65534:65534::/home:/bin/sh\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    return root


def entering(root, user=65534):
    """A command prefix. The root is a mount of its own, so that the disk under it can be found."""
    return ["unshare", "--mount", "sh", "-ec", f"""mount --bind {root} {root}
        for tree in dev proc sys; do mount --rbind /$tree {root}/$tree; done
        exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin $(env | grep ^OPENBLAS_) /usr/sbin/chroot --userspec={user}:{user} {root} "$@" """, "-"]


def start_in(prefix, log, *command):
    with open(log, "w") as output:
        return subprocess.Popen([*map(str, prefix), *command], stdin=subprocess.DEVNULL, stdout=output, stderr=output)


def unmeasured(report):
    return {(m["probe"], m["cause"]) for m in report["measurements"] if m["cause"] not in (None, "not-applicable")}


def assert_needs_only_glibc_2_34(tree):
    """Every library is glibc's, NVIDIA's, DPDK's or in the tree, and has each version that is asked of it."""
    files = [file for file in tree.rglob("*") if file.is_file() and file.read_bytes()[:4] == b"\x7fELF"]
    assert len(files) > 100
    dynamic = sh("readelf", "--dynamic", "--version-info", "--wide", *files).stdout
    needed = {line.split("[")[1].rstrip("]") for line in dynamic.splitlines() if "(NEEDED)" in line}
    outside = {name.split(".so")[0] for name in needed - {file.name for file in files} if not name.startswith(("librte_", "ld-linux"))}
    assert outside <= {"libc", "libm", "libmvec", "libdl", "librt", "libpthread", "libresolv", "libutil", "libcudart", "libcublasLt", "libcufft", "libnccl"}
    versions = {word.removeprefix("GLIBC_") for word in dynamic.split() if word.startswith("GLIBC_")}
    assert versions and all(version[0].isdigit() and [int(part) for part in version.split(".")] <= [2, 34] for version in versions), versions
    return files
