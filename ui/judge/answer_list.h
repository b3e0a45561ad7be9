// One scorer's answers in one condition, the worst first, with the words that went wrong.
#pragma once

#include "core/measure/evaluate/summary.h"

#include <QListWidget>

namespace sonoloom::ui {

class AnswerList : public QListWidget {
public:
    // `chosen` gets the index of the clip.
    explicit AnswerList(const std::function<void(std::size_t)>& chosen);

    // The place's clip does not matter. `metric` is null while the scorer has no result.
    void showAnswers(const Evaluation& evaluation, RowPlace place, const Metric* metric);

    // Nothing if it is empty.
    std::optional<std::size_t> worstClip() const;
};

} // namespace sonoloom::ui
