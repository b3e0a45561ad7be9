// The names by which a kernel built for the host is matched with its PTX.
#pragma once

#include <string>

namespace emulator::ptx {

struct KernelName {
    std::string file;      // Such as "mel.cu". A kernel of external linkage has none on the host.
    std::string brief;     // With template arguments, but no namespaces or parameters.
    std::string signature; // With the parameters too.
};

// nvcc and the host's compiler mangle private names differently, and this gives the same for both.
KernelName kernelName(std::string file, const std::string& mangled);

// From the symbol table of the library or program that holds the function, which must not be stripped.
KernelName hostKernelName(const void* address);

} // namespace emulator::ptx
