// Asks which values Fit may tune, and which scorers to run.
#pragma once

#include "core/measure/evaluate/scorer.h"
#include "core/measure/fit/fit.h"
#include "ui/model/chain_document.h"

class QWidget;

namespace sonoloom::ui {

// "Background noise: SNR".
QString tunableTitle(const Tunable& tunable, const ChainDocument& document);

// The full names of those that the user leaves unticked. Both give nothing for Cancel.
std::optional<std::vector<std::string>> askLocks(QWidget* parent, const ChainDocument& document,
                                                 const std::vector<std::string>& earlier);

std::optional<std::vector<Scorer>> askScorers(QWidget* parent, const std::vector<Scorer>& earlier);

} // namespace sonoloom::ui
