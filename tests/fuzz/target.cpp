#include "tests/fuzz/target.h"

#include "core/base/text.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/files.h"

#include <fstream>

namespace sonoloom::fuzz {

void require(bool holds, std::string_view promise, std::string_view details) {
    if (!holds)
        throw std::logic_error("It is not true that " + std::string(promise) + ". " + printable(details));
}

bool accepts(std::string_view origin, const std::function<void()>& parse) {
    try {
        parse();
        return true;
    } catch (const Error& error) {
        const std::string_view message = error.what();
        require(message.starts_with(origin), "a refusal names its file", message);
        require(printable(message) == message, "a refusal is plain text", message);
        return false;
    }
}

bool acceptsImport(std::string_view origin, const std::function<Imported()>& parse) {
    Imported imported;
    if (!accepts(origin, [&] { imported = parse(); }))
        return false;
    for (const std::string& note : imported.notes)
        require(printable(note) == note, "a note is plain text", note);
    // YAML and Python can name a path that is not UTF-8, and JSON cannot.
    std::string saved;
    if (!accepts("The chain cannot be saved", [&] { saved = chainToJson(imported.chain, scratchFolder()); }))
        return false;
    require(chainToJson(parseChain(catalogue(), saved), {}) == saved, "an imported chain reads back", saved);
    return true;
}

std::string_view takeName(std::string_view& bytes, std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, bytes.substr(0, bytes.find('\n')));
    if (found == names.end())
        return names.front();
    bytes.remove_prefix(std::min(found->size() + 1, bytes.size()));
    return *found;
}

const std::filesystem::path& scratchFolder() {
    static const test::Sandbox box;
    static const std::filesystem::path folder = (box / "").parent_path();
    return folder;
}

std::filesystem::path writeScratch(std::string_view name, std::string_view bytes) {
    std::filesystem::path file = scratchFolder() / name;
    // Some file systems write a file out at once when it is truncated or replaced.
    std::filesystem::remove(file);
    require(bool(std::ofstream(file, std::ios::binary) << bytes << std::flush), "the input can be written");
    return file;
}

std::string asUtf16(std::string_view ascii) {
    std::string bytes = "\xff\xfe";
    for (const char letter : ascii)
        bytes += {letter, '\0'};
    return bytes;
}

} // namespace sonoloom::fuzz
