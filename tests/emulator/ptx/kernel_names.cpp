#include "tests/emulator/ptx/kernel_names.h"

#include "tests/emulator/ptx/syntax.h"

#include <cctype>
#include <cstdlib>
#include <cxxabi.h>
#include <dlfcn.h>
#include <fstream>
#include <link.h>
#include <memory>

namespace emulator::ptx {
namespace {

std::string withoutNamespaces(std::string name) {
    constexpr std::string_view anonymous = "(anonymous namespace)";
    for (std::size_t end = 0; (end = name.find("::")) != name.npos;) {
        std::size_t begin = std::string_view(name).substr(0, end).ends_with(anonymous) ? end - anonymous.size() : end;
        while (begin > 0 && (std::isalnum(static_cast<unsigned char>(name[begin - 1])) != 0 || name[begin - 1] == '_'))
            --begin;
        name.erase(begin, end + 2 - begin);
    }
    return name;
}

// Template arguments may hold brackets too, so the parameters are found from the end.
std::string withoutParameters(const std::string& signature) {
    std::size_t end = signature.size();
    for (int depth = 0; signature.ends_with(')') && end > 0 && (depth > 0 || end == signature.size());) {
        const char letter = signature[--end];
        depth += int(letter == ')') - int(letter == '(');
    }
    return signature.substr(0, end);
}

template <class Item>
std::vector<Item> readItems(std::ifstream& file, std::size_t offset, std::size_t bytes) {
    std::vector<Item> items(bytes / sizeof(Item));
    if (!file.seekg(std::streamoff(offset)).read(reinterpret_cast<char*>(items.data()), std::streamsize(bytes)))
        refuse("a kernel's name cannot be found", "the file that holds it is unreadable");
    return items;
}

} // namespace

KernelName kernelName(std::string file, const std::string& mangled) {
    const std::unique_ptr<char, decltype(&std::free)> plain(
        abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
    std::string signature = withoutNamespaces(plain ? plain.get() : mangled);
    if (signature.starts_with("void "))
        signature.erase(0, 5);
    return {.file = std::move(file), .brief = withoutParameters(signature), .signature = signature};
}

KernelName hostKernelName(const void* address) {
    Dl_info info{};
    link_map* object = nullptr;
    dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    const char* path = *object->l_name != '\0' ? object->l_name : "/proc/self/exe";
    std::ifstream file(path, std::ios::binary);
    const auto header = readItems<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))[0];
    const auto sections = readItems<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& section : sections) {
        if (section.sh_type != SHT_SYMTAB)
            continue;
        const auto names =
            readItems<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
        // The private symbols of each source file follow its name.
        const char* source = "";
        for (const Elf64_Sym& symbol : readItems<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
            if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE)
                source = &names[symbol.st_name];
            else if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
                     object->l_addr + symbol.st_value == reinterpret_cast<std::uintptr_t>(address))
                return kernelName(ELF64_ST_BIND(symbol.st_info) == STB_LOCAL ? source : "", &names[symbol.st_name]);
        }
    }
    refuse("a kernel's name cannot be found in a stripped file", path);
}

} // namespace emulator::ptx
