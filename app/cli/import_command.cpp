// The command "import": another library's chain, saved as ours.
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/chain/import.h"
#include "core/transforms/catalogue.h"

#include <fmt/core.h>

namespace sonoloom::cli {

ExitStatus importConfig(const Options& options) {
    if (std::error_code unknown; std::filesystem::equivalent(options.input, options.chain, unknown))
        throw UsageError(Diagnostic{.file = options.chain, .message = "it is the input, which is never overwritten"});
    const Imported imported = importChain(catalogue(), options.input, options.line);
    saveChain(imported.chain, options.chain);

    Terminal terminal(options.quiet);
    for (const std::string& note : imported.notes)
        terminal.sayProblem(fmt::format("{}: {}", options.input, note));
    terminal.say(imported.notes.empty() ? fmt::format("Wrote {}.", options.chain)
                                        : fmt::format("Wrote {}, with {} on what differs.", options.chain,
                                                      counted(std::ssize(imported.notes), "note")));
    return done;
}

} // namespace sonoloom::cli
