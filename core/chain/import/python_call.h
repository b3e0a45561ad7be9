// Brings what was found in Python source to the importer: which chain, and each step as a Call whose places are lines.
#pragma once

#include "core/chain/import/call.h"
#include "core/chain/import/python.h"

#include <string>
#include <string_view>

namespace sonoloom::foreign {

// The chain that starts in `line`, or for 0 the first. The others are noted.
python_source::FoundChain choosePythonChain(std::string_view source, int line, Report& report);

// "line 12", for a step or an expression.
std::string lineOf(const Json& value);

Call pythonCallOf(Json step, Report& report);

// Notes each argument that is not a literal, and leaves it to its default. Returns the source of the first. Paths and
// steps stay, for their readers to note.
std::string replaceExpressions(Call& call);

} // namespace sonoloom::foreign
