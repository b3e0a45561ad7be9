// sonoloom-reference: writes the generated files into a source tree, or says which of them are stale.
#include "app/reference/reference.h"
#include "core/base/atomic_file.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <fstream>
#include <sstream>

int main(int argumentCount, char** arguments) try {
    using namespace sonoloom;
    const std::string_view action = argumentCount == 3 ? arguments[1] : "";
    if (action != "write" && action != "check") {
        std::fputs("Usage: sonoloom-reference write|check SOURCE_FOLDER\n", stderr);
        return 2;
    }
    const std::filesystem::path sources = arguments[2];
    const Json examples = readJsonFile(sources / reference::examplesFile);
    int status = 0;
    for (const auto& [name, text] : {std::pair("docs/transforms.md", reference::transformsPage(examples)),
                                     std::pair("resources/chain.schema.json", reference::chainJsonSchema())}) {
        const std::filesystem::path file = sources / name;
        std::ostringstream stored;
        stored << std::ifstream(file).rdbuf();
        if (stored.view() == text)
            continue;
        if (action == "write") {
            writeWholeFile(file, text);
        } else {
            fmt::print(stderr, "{} is stale; run scripts/update-reference.\n", name);
            status = 1;
        }
    }
    return status;
} catch (const std::exception& error) {
    std::fprintf(stderr, "sonoloom-reference: %s\n", error.what());
    return 1;
}
