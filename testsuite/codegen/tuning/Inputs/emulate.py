"""Turns the final IR of an NVIDIA image into IR for the host, which emulator.cpp runs.

Each access to the card's memory goes through `emulatedAddress`, which checks its bounds and its
alignment. NVIDIA's intrinsics and inline assembly become calls of the emulator's functions.
"""

import re
import sys

GLOBAL = r"ptr addrspace\(1\)"
ACCESS = re.compile(
    rf"(?:= load |^  store )(?:volatile )?(?!atomic)(?P<type><[^>]*>|{GLOBAL}|\w+).*?"
    rf", (?P<space>{GLOBAL}|ptr) (?P<pointer>%[-\w.]+), align (?P<alignment>\d+)"
)
UPDATE = re.compile(rf"(?:atomicrmw \w+|cmpxchg(?: weak)?|load atomic \w+,) (?P<space>{GLOBAL}|ptr) (?P<pointer>%[-\w.]+)")
# Of a masked access or a copy, only the first byte is checked.
ARGUMENT = re.compile(rf"(?P<space>{GLOBAL}|ptr(?! addrspace))[^%,]* (?P<pointer>%[-\w.]+)")
PRODUCT = re.compile(r'(?P<result>%[-\w.]+) = .* asm .*"mma\..*"\((?P<operands>.*)\)')


def multiply(result: str, operands: str, number: int) -> str:
    """Calls the emulator for each of the four sums, which follow the three factors."""
    values = [f"double {each.split()[-1]}" for each in operands.split(", ")]
    lines = ""
    whole = "poison"
    for k, start in enumerate(values[3:]):
        own = f"%sum.{number}.{k}"
        more = result if k == 3 else f"%sums.{number}.{k}"
        arguments = ", ".join([f"i32 {k}", *values[:3], start])
        lines += f"  {own} = call double @emulatedProduct({arguments})\n"
        lines += f"  {more} = insertvalue {{{', '.join(['double'] * 4)}}} {whole}, double {own}, {k}\n"
        whole = more
    return lines


def translate(line: str, number: int) -> str:
    if match := PRODUCT.search(line):
        return multiply(match["result"], match["operands"], number)
    if match := ACCESS.search(line):
        size = f"ptrtoint (ptr getelementptr ({match['type']}, ptr null, i32 1) to i64)"
        accesses = [(match, size, match["alignment"])]
    elif match := UPDATE.search(line):
        accesses = [(match, "1", "1")]
    elif re.search(r"call .*@llvm\.(masked|mem)", line):
        accesses = [(each, "1", "1") for each in ARGUMENT.finditer(line)]
    else:
        return line
    calls = ""
    for match, size, alignment in reversed(accesses):
        name = f"%emulated.{number}.{match.start()}"
        space = match["space"]
        locator = "emulatedGenericAddress" if space == "ptr" else "emulatedAddress"
        calls += (
            f"  {name} = call {space} @{locator}("
            f"{space} {match['pointer']}, i64 {size}, i64 {alignment})\n"
        )
        line = line[: match.start("pointer")] + name + line[match.end("pointer") :]
    return calls + line


def unpacker(name: str, parameters: str) -> str:
    """A function that takes the parameters as the driver does."""
    body = ""
    arguments = []
    for k, parameter in enumerate(re.findall(r"\s*(.*?) %\w+(?:,|$)", parameters)):
        kind = "ptr addrspace(1)" if re.match(GLOBAL, parameter) else parameter.split()[0]
        body += f"  %slot{k} = getelementptr ptr, ptr %all, i64 {k}\n"
        body += f"  %place{k} = load ptr, ptr %slot{k}\n"
        if block := re.search(r"byval\(.*?\) align \d+", parameter):
            arguments.append(f"ptr {block[0]} %place{k}")
        else:
            body += f"  %value{k} = load {kind}, ptr %place{k}\n"
            arguments.append(f"{kind} %value{k}")
    call = f"  call void @{name}({', '.join(arguments)})\n"
    return f"define void @run_{name}(ptr %all) {{\n{body}{call}  ret void\n}}\n"


def main() -> None:
    text = sys.stdin.read()
    kernels = re.findall(r"^define .*@(gpuc_kernel_\w+)\((.*)\) local_unnamed_addr", text, re.M)
    text = re.sub(r'(?m)^target .*|ptx_kernel |"target-(cpu|features)"="[^"]*"', "", text)
    text = re.sub(r"@llvm\.nvvm\.([\w.]+)", lambda m: "@nvvm_" + m[1].replace(".", "_"), text)
    text = re.sub(r'asm sideeffect "exit;", ""', "@nvvm_exit", text)
    text = re.sub(r'asm sideeffect "atom\.acq_rel.*?", ".*?"', "@emulatedArrival", text)
    text = re.sub(r'asm sideeffect "mov.u32 \$0, %tid.x;", "=r"', "@nvvm_read_ptx_sreg_tid_x", text)
    # NVIDIA's back end fuses these.
    text = re.sub(r"@llvm\.fmuladd\.", "@llvm.fma.", text)
    text = re.sub(r"(?m)^declare .*@(nvvm_exit|llvm\.fma\.).*| immarg", "", text)
    text = re.sub(r'(?m)^.*asm sideeffect "prefetch.*', "", text)
    print("\n".join(translate(line, number) for number, line in enumerate(text.split("\n"))))
    print("declare ptr addrspace(1) @emulatedAddress(ptr addrspace(1), i64, i64)")
    print("declare ptr @emulatedGenericAddress(ptr, i64, i64)")
    print("declare double @emulatedProduct(i32, double, double, double, double)")
    print("declare i32 @emulatedArrival(ptr)\ndeclare void @nvvm_exit()")
    for name, parameters in kernels:
        print(unpacker(name, parameters))


if __name__ == "__main__":
    main()
