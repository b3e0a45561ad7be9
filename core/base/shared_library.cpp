#include "core/base/shared_library.h"

#include "core/base/fork_safety.h"
#include "core/base/text.h"

#include <dlfcn.h>
#include <string_view>
#include <utility>

namespace sonoloom {

SharedLibrary::SharedLibrary(std::string file) : m_file(std::move(file)) {
    const ForkGuard guard;
    m_handle = dlopen(m_file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (m_handle != nullptr)
        return;
    // The linker's message starts with the bare name if it found no such file. Otherwise it starts with the path of a
    // damaged file, or with the name of another library that this one needs.
    const std::string_view cause = dlerror(); // NOLINT(concurrency-mt-unsafe): each thread has its own message.
    const bool absent = m_file.find('/') == std::string::npos && cause.starts_with(m_file + ":");
    m_problem = absent ? m_file + " is not installed" : m_file + " cannot be loaded: " + printable(cause);
}

void* SharedLibrary::addressOf(const char* symbol) {
    if (m_handle == nullptr)
        return nullptr;
    const ForkGuard guard;
    void* address = dlsym(m_handle, symbol);
    if (address == nullptr)
        m_problem = m_file + " lacks " + symbol;
    return address;
}

} // namespace sonoloom
