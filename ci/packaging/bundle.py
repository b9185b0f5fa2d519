"""Usage: bundle.py TREE ROOT MACHINE RUNTIMES

Makes an installed tree run on any Linux with glibc 2.34. It adds fio, Open MPI and every library but glibc's, CUDA's
and DPDK's, from the Debian 12 in ROOT, with their licences. RUNTIMES is a conda environment with those few libraries
whose Debian builds need a newer glibc.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

THE_MACHINES_OWN = re.compile(r"(ld-linux|lib(c|m|mvec|dl|rt|pthread|resolv|util|cudart|cublasLt|cufft|nccl)\.so|librte_)")
# The workers find these only if the supervisor chooses them over the site's own.
OPEN_MPI = re.compile(r"lib(mpi|open-pal|open-rte|mca_common)")
RDMA = re.compile(r"lib(ibverbs|rdmacm|fabric|efa|mlx[45]|mana|.*-rdmav\d+)\.so")
# OpenSHMEM, MPI-IO, and transports that UCX and libfabric have replaced.
UNUSED_COMPONENTS = re.compile(r"mca_(atomic|memheap|scoll|spml|sshmem|io|fbtl|fcoll|fs|sharedfp|mtl_psm2?|btl_openib)[_.]")
LARGEST_PAGE = 65536


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def is_elf(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(4) == b"\x7fELF"


class Bundle:
    def __init__(self, tree: Path, root: Path, machine: str, runtimes: Path) -> None:
        self.tree, self.root, self.machine, self.runtimes = tree, root, machine, runtimes
        self.libraries = tree / "lib/assay"
        self.open_mpi = self.libraries / "openmpi"
        self.system = root / f"usr/lib/{machine}-linux-gnu"
        self.sources: set[Path] = set()

    def copy(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        self.sources.add(source.resolve())

    def place_of(self, name: str) -> Path:
        return (self.open_mpi / "lib" if OPEN_MPI.match(name) else self.libraries / "rdma" if RDMA.match(name) else self.libraries) / name

    def add_libraries_of(self, file: Path) -> None:
        folders = [self.runtimes / "lib", self.system / "openblas-pthread", self.system, self.system / "ceph"]
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", file)):
            if THE_MACHINES_OWN.match(name) or self.place_of(name).exists() or file.with_name(name).exists():
                continue
            found = [folder / name for folder in folders if (folder / name).exists()]
            if not found:
                sys.exit(f"{file} needs {name}, which is not in {self.system}. Add its package to ci/packages/run.")
            self.copy(found[0], self.place_of(name))
            self.add_libraries_of(self.place_of(name))

    def add_open_mpi(self) -> None:
        for name, program in {"mpirun": "orterun", "orted": "orted", "ompi_info": "ompi_info"}.items():
            self.copy(self.root / "usr/bin" / program, self.open_mpi / "libexec" / name)
            (self.open_mpi / "bin").mkdir(exist_ok=True)
            shutil.copy(Path(__file__).with_name("open-mpi"), self.open_mpi / "bin" / name)
        self.copy(self.root / "etc/openmpi/openmpi-mca-params.conf", self.open_mpi / "etc/openmpi-mca-params.conf")
        for folder, pattern, target in [(self.system / "openmpi/lib/openmpi3", "mca_*.so", self.open_mpi / "components"),
                                        (self.system / "pmix2/lib/pmix", "*.so", self.open_mpi / "pmix"),
                                        (self.root / "usr/share/openmpi", "help-*.txt", self.open_mpi / "help"),
                                        (self.system / "ucx", "*.so.0", self.libraries / "ucx")]:
            for file in folder.glob(pattern):
                if not UNUSED_COMPONENTS.match(file.name):
                    self.copy(file, target / file.name)

    def add_rdma_providers(self) -> None:
        """UCX and libfabric link some providers under another name, and must get the very copy that verbs loaded."""
        names = []
        for file in sorted((self.system / "libibverbs").glob("lib*-rdmav*.so")):
            names.append(file.name[3:].rpartition("-")[0])
            soname = output_of("patchelf", "--print-soname", file).strip() or file.name
            self.copy(file, self.libraries / "rdma" / soname)
            if soname != file.name:
                (self.libraries / "rdma" / file.name).symlink_to(soname)
        (self.libraries / "rdma/providers").write_text(":".join(names) + "\n")

    def binaries(self) -> list[Path]:
        return [file for file in sorted(self.tree.rglob("*")) if file.is_file() and not file.is_symlink() and is_elf(file)]

    def set_search_paths(self) -> None:
        for file in self.binaries():
            is_ours = file.name.startswith("assay")
            folders = [self.libraries] if is_ours else [self.libraries, self.libraries / "rdma", self.libraries / "ucx", self.open_mpi / "lib"]
            path = ":".join("$ORIGIN/" + os.path.relpath(folder, file.parent) for folder in folders)
            # Some Arm kernels have pages of 64 KiB.
            output_of("patchelf", "--page-size", str(LARGEST_PAGE if self.machine == "aarch64" else 4096), "--set-rpath", path, file)

    def write_credits(self) -> None:
        folder = self.tree / "share/doc/assay/third-party"
        folder.mkdir(parents=True)
        database = self.root / "var/lib/dpkg"
        wanted = {str(source.relative_to(self.root)).removeprefix("usr/") for source in self.sources if not source.is_relative_to(self.runtimes)}
        lines = set()
        for listing in (database / "info").glob("*.list"):
            if any(line.lstrip("/").removeprefix("usr/") in wanted for line in listing.read_text().splitlines()):
                package = listing.stem.partition(":")[0]
                shutil.copy(self.root / "usr/share/doc" / package / "copyright", folder / package)
                lines.add(output_of("dpkg-query", f"--admindir={database}", "--show", "--showformat=Debian ${source:Package}=${source:Version}", listing.stem))
        for record in (json.loads(file.read_text()) for file in self.runtimes.glob("conda-meta/*.json")):
            lines.add(f"conda-forge {record['name']}={record['version']}, {record['license']}")
            for licence in Path(record["extracted_package_dir"]).glob("info/licenses/*"):
                shutil.copy(licence, folder / f"{record['name']}.{licence.name}")
        (folder / "SOURCES").write_text("".join(line + "\n" for line in sorted(lines)))

    def check_glibc(self) -> None:
        for file in self.binaries():
            for symbol, minor in re.findall(r"(\w+)@GLIBC_2\.(\d+)", output_of("readelf", "--dyn-syms", "--wide", file)):
                if int(minor) > 34:
                    sys.exit(f"{file} needs {symbol} of glibc 2.{minor}, and RHEL 9 has 2.34. Avoid that call.")


def main(tree: str, root: str, machine: str, runtimes: str) -> None:
    bundle = Bundle(Path(tree).resolve(), Path(root).resolve(), machine, Path(runtimes).resolve())
    bundle.copy(bundle.root / "usr/bin/fio", bundle.tree / "libexec/assay/fio")
    bundle.add_open_mpi()
    bundle.add_rdma_providers()
    for file in bundle.binaries():
        bundle.add_libraries_of(file)
    bundle.set_search_paths()
    bundle.write_credits()
    bundle.check_glibc()


if __name__ == "__main__":
    main(*sys.argv[1:])
