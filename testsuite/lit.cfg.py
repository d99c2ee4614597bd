"""Configures lit. docs/testing.md lists the substitutions and features."""

import ctypes.util
import importlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any


def has_module_headers(gpuc: str, python: str) -> bool:
    """Returns whether examples/python can be built for that Python."""
    query = "import sysconfig; print(sysconfig.get_path('include'))"
    folder = subprocess.run([python, "-c", query], capture_output=True, text=True, check=True).stdout.strip()
    source = "".join(
        f"#if !__has_include(<{header}>)\n#error\n#endif\n"
        for header in ("Python.h", "pybind11/pybind11.h", "dlpack/dlpack.h")
    )
    probe = [gpuc, "-E", "-xc++", f"-I{folder}", "-"]
    return subprocess.run(probe, input=source, capture_output=True, text=True, check=False).returncode == 0


def configure(config: Any) -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    gpuc = os.path.join(config.build_root, "bin", "gpuc")
    optimiser = os.path.join(config.build_root, "bin", "gpuc-opt")

    config.name = "gpuc"
    config.test_format = importlib.import_module("lit.formats").ShTest()
    config.suffixes = [".cpp", ".ll", ".test"]
    config.excludes = ["Inputs", "generated", "mock", "main.cpp"]
    config.excludes += [path.name for path in Path(here).rglob("*_test.cpp")]
    config.test_source_root = here
    config.test_exec_root = os.path.join(config.build_root, "testsuite")
    config.environment["PATH"] = os.pathsep.join(
        [config.llvm_bin, os.path.join(config.llvm_bin, "..", "libexec", "llvm"), os.environ["PATH"]]
    )
    for name in ("CUDA_PATH", "CUDA_HOME", "ROCM_PATH"):
        if name in os.environ:
            config.environment[name] = os.environ[name]

    # Without this plug-in, which conda-forge's LLVM lacks, GNU's linker cannot take -flto.
    if os.path.exists(os.path.join(config.llvm_bin, "..", "lib", "LLVMgold.so")):
        config.available_features.add("gnu-lto")
    else:
        config.environment["LDFLAGS"] = "-fuse-ld=lld"

    doctor = subprocess.run([gpuc, "--doctor"], capture_output=True, text=True, check=True).stdout
    for feature, vendor in (("nvptx", "NVIDIA"), ("amdgpu", "AMD")):
        if re.search(rf"^ +{vendor} +yes", doctor, re.MULTILINE):
            config.available_features.add(feature)
    for ptxas in re.findall(r"(/\S+)/bin/ptxas", doctor):
        if os.path.exists(f"{ptxas}/include/cuda.h"):
            config.available_features.add("cuda-header")
            config.substitutions.append(("%cuda-include", f"{ptxas}/include"))
    if os.path.isdir(config.eigen):
        config.available_features.add("eigen")
    probe = [gpuc, "-E", "-xc++", "-include", "boost/math/tools/config.hpp", os.devnull]
    if subprocess.run(probe, capture_output=True, check=False).returncode == 0:
        config.available_features.add("boost")
    tools = "ccache clang-tidy clangd g++ gdb gfortran make meson pkg-config valgrind"
    for tool in tools.split():
        if shutil.which(tool, path=config.environment["PATH"]):
            config.available_features.add(tool)
    if ctypes.util.find_library("jemalloc"):
        config.available_features.add("jemalloc")
    # A distribution's NumPy belongs to its own Python, which need not be the first on the path.
    for python in filter(shutil.which, (config.python, "/usr/bin/python3")):
        if subprocess.run([python, "-c", "import numpy"], capture_output=True, check=False).returncode == 0:
            config.available_features.add("numpy")
            config.substitutions.append(("%numpy-python", python))
            if has_module_headers(gpuc, python):
                config.available_features.add("pybind11")
            break
    if os.path.exists(os.path.join(config.build_root, "testsuite/bundler/fuzz/bundle_fuzzer")):
        config.available_features.add("fuzzer")
    if config.llvm_bin.startswith("/usr/lib/llvm-") and shutil.which("dpkg-shlibdeps"):
        config.available_features.add("debian-llvm")
    newest = Path(here).parent / ".toolchain" / "libstdcxx" / "lib"
    for headers in sorted(newest.glob("gcc/*/*/include/c++"))[-1:]:
        config.available_features.add("new-libstdc++")
        folders = f"-isystem {headers} -isystem {headers}/backward -isystem {headers}/{headers.parents[2].name}"
        options = f"-nostdinc++ {folders} -L{newest} -Wl,-rpath,{newest}"
        config.substitutions.append((re.escape("%new-libstdc++"), options))
    if ctypes.util.find_library("tbb"):
        config.available_features.add("tbb")
    cards = re.findall(r"^ +(cuda|hip):0 ", doctor, re.MULTILINE)
    config.available_features.update(cards)

    # One processor of each vendor keeps compiles short. Beside a card, tests must run on it.
    archs = ["none"]
    archs += ["sm_90"] if "nvptx" in config.available_features else []
    archs += ["gfx942"] if "amdgpu" in config.available_features else []
    archs += ["native"] if cards else []
    devices = ",".join(["cpu", "cpu-isolated", *cards])
    config.substitutions += [
        ("%gpuc-root", config.build_root),
        ("%gpuc-opt", optimiser),
        ("%alone", f"{optimiser} --signatures={here}/codegen/Inputs/closure.yaml"),
        ("%kernels", os.path.join(here, "codegen", "Inputs")),
        ("%cxx", gpuc),
        ("%gpuc", f"{gpuc} -std=c++20"),
        ("%gpus", "--offload-arch=" + ",".join(archs)),
        ("%on-devices", f"bash {here}/support/on-devices {devices}"),
        ("%examples", os.path.join(config.build_root, "examples", "bin")),
        ("%perf-support", os.path.join(config.build_root, "perf", "libperf_support.a")),
        ("%mocks", os.path.join(config.test_exec_root, "mocks")),
        ("%eigen", config.eigen),
        ("%python", config.python),
        ("%src", os.path.dirname(here)),
    ]


configure(globals()["config"])
