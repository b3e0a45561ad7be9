// Finds each kernel's PTX, and translates it at its first launch.
#include "tests/emulator/ptx/ptx.h"

#include "tests/emulator/card.h"
#include "tests/emulator/ptx/execute.h"
#include "tests/emulator/ptx/kernel_names.h"
#include "tests/emulator/ptx/translate.h"

#include <algorithm>
#include <list>

namespace emulator::ptx {
namespace {

struct Entry {
    KernelName name;
    const Module* module;
    const Function* function;
    std::optional<Program> program;
};

class Catalogue {
public:
    Catalogue() {
        for (const Source& source : sources()) {
            const Module& module = m_modules.emplace_back(source.text);
            for (const auto& [mangled, function] : module.functions)
                if (function.isKernel)
                    m_entries.push_back({kernelName(source.file, std::string(mangled)), &module, &function});
        }
    }

    Entry& entryAt(const void* address) {
        Entry*& entry = m_byAddress[address];
        if (entry == nullptr)
            entry = &entryNamed(hostKernelName(address));
        return *entry;
    }

private:
    Entry& entryNamed(const KernelName& name) {
        std::vector<Entry*> matches;
        for (Entry& entry : m_entries)
            if (entry.name.brief == name.brief && (name.file.empty() || entry.name.file == name.file))
                matches.push_back(&entry);
        // Only for overloads, since two compilers may spell a parameter's type differently.
        if (matches.size() > 1)
            std::erase_if(matches, [&](const Entry* entry) { return entry->name.signature != name.signature; });
        if (matches.empty())
            refuse("nvcc made no kernel of this name", name.signature);
        return *matches[0];
    }

    std::list<Module> m_modules;
    std::list<Entry> m_entries;
    std::map<const void*, Entry*> m_byAddress;
};

} // namespace

std::string_view problem() {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return "ptx needs a processor with AVX2";
#endif
    return {};
}

void run(const Launch& launch) {
    static auto* const catalogue = new Catalogue;
    Entry& entry = catalogue->entryAt(launch.kernel.address);
    if (!entry.program)
        entry.program = translate(*entry.module, *entry.function);
    const KernelCounts fresh{.name = entry.name.brief, .file = entry.name.file};
    execute(*entry.program, launch,
            Access::card().kernelCounts.try_emplace({fresh.file, fresh.name}, fresh).first->second);
}

} // namespace emulator::ptx
