// A system library that is loaded when it is first needed, so that Sonoloom starts and works without it.
#pragma once

#include <string>

namespace sonoloom {

// The library is never unloaded, so its functions outlive this object. Loading is safe beside a fork().
class SharedLibrary {
public:
    // `file` is a name for the dynamic linker to look up, such as "libspeex.so.1".
    explicit SharedLibrary(std::string file);

    // Leaves `function` null, and sets problem(), if the library or the symbol is missing.
    template <class Function>
    void find(Function*& function, const char* symbol) {
        function = reinterpret_cast<Function*>(addressOf(symbol));
    }

    // Why the functions cannot be called: "libspeex.so.1 is not installed". Empty if they can.
    const std::string& problem() const { return m_problem; }

private:
    void* addressOf(const char* symbol);

    std::string m_file;
    void* m_handle = nullptr;
    std::string m_problem;
};

} // namespace sonoloom
