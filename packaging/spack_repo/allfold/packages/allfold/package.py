import os
from typing import List

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

from spack.package import depends_on, license, requires, version


class Allfold(AutotoolsPackage, CudaPackage):  # type: ignore[misc]
    """A faster MPI_Allreduce for unchanged MPI programs, on GPU and host buffers.

    There is nothing to download. Run `spack install --no-checksum allfold` in the folder that
    holds the tarball, or `spack dev-build allfold@develop` in a checkout.
    """

    url = f"file://{os.getcwd()}/allfold-0.1.0.tar.gz"
    manual_download = True
    build_directory = "build-spack"

    license("MIT")

    version("develop")
    version("0.1.0", preferred=True)

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3:")
    depends_on("boost+context context-impl=fcontext")
    depends_on("elfutils")
    depends_on("hwloc@2:")
    depends_on("cuda@12:", when="+cuda")
    for tool in ("autoconf", "automake@1.16:", "libtool", "m4"):
        depends_on(tool, type="build", when="@develop")

    def configure_args(self) -> List[str]:
        arguments = [f"MPICC={self.spec['mpi'].mpicc}", "--without-other-mpis"]
        if not self.spec.satisfies("+cuda"):
            return arguments + ["--without-cuda"]
        arguments.append(f"--with-cuda={self.spec['cuda'].prefix}")
        cards = [card for card in self.spec.variants["cuda_arch"].value if card != "none"]
        arguments.append("--with-cuda-arch=" + (",".join(cards) or "all"))
        return arguments
