// The parts of the Batch tab that follow the open clip.
#pragma once

#include <functional>

class QWidget;

namespace sonoloom {
struct ClipRef;
}

namespace sonoloom::ui {

class BatchController;
class BatchSettings;
class ChainDocument;
class ClipLabels;
class OpenClip;
class Player;
class Session;

// Ticks Move labels for clips or a chain with labels, unless the user has unticked it for those clips. The warning
// shows while it is off and there are labels.
QWidget* makeLabelsWarning(BatchSettings& settings, const BatchController& batch, const ChainDocument& document,
                           const OpenClip& clip, const ClipLabels& labels, Session& session);

// Buttons that give `hear` a segment of the open clip as a batch would cut it, and go back to the whole clip.
QWidget* makeCutClipRow(const BatchSettings& settings, OpenClip& clip, const Player& player,
                        const std::function<void(const ClipRef&)>& hear);

} // namespace sonoloom::ui
