#include "ui/batch/clip_controls.h"

#include "core/batch/work_item.h"
#include "core/chain/step_walk.h"
#include "ui/look/controls.h"
#include "ui/model/batch_controller.h"
#include "ui/model/clip_labels.h"
#include "ui/model/estimate_text.h"
#include "ui/model/player.h"
#include "ui/model/session.h"

#include <QLabel>
#include <QObject>
#include <QPushButton>
#include <QString>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace sonoloom::ui {
namespace {

// A list's own transcripts go into the new list in any case.
bool hasLabels(const Chain& chain, const OpenClip& clip, const PreviewLabels& labels) {
    bool found = !labels.transcript.empty() && !clip.entry();
    for (const auto& [source, rows] : labels.rows)
        for (const LabelRow& row : rows)
            found = found || (!row.labels.empty() && row.name != "clips");
    forEachEnabledStep(chain.root, [&](const Step& step) { found = found || step.schema->type == "Conversation"; });
    return found || labelsAddedSounds(chain);
}

class LabelsWarning final : public QWidget {
public:
    LabelsWarning(BatchSettings& settings, const BatchController& batch, const ChainDocument& document,
                  const OpenClip& clip, const ClipLabels& labels, Session& session)
        : m_settings(settings), m_batch(batch), m_document(document), m_clip(clip), m_labels(labels),
          m_session(session), m_ticked(settings.values().labels) {
        QLabel* words =
            paragraph(QObject::tr("Label files will be left out, since Move labels is off."), Tone::Warning);
        words->setAccessibleName(QObject::tr("Batch labels"));
        setLayout(column({words}));
        hide();
        connect(&settings, &BatchSettings::changed, this, [this] {
            if (std::exchange(m_ticked, m_settings.values().labels) != m_settings.values().labels) {
                m_session.setValue(untickedKey, m_ticked ? QString() : root());
                m_tickedFor.clear();
            }
            follow();
        });
        connect(&batch, &BatchController::changed, this, &LabelsWarning::follow);
        connect(&labels, &ClipLabels::changed, this, &LabelsWarning::follow);
        connect(&document, &ChainDocument::changed, this, &LabelsWarning::follow);
    }

private:
    static constexpr const char* untickedKey = "labels_unticked_for";

    QString root() const { return pathText(m_clip.ref().root); }

    void follow() {
        // A cancelled job resumes with the settings that it had.
        if (m_batch.active() || m_batch.phase() == BatchController::Phase::Cancelled)
            return;
        BatchSettings::Values values = m_settings.values();
        const bool has = !values.replay && hasLabels(m_document.chain(), m_clip, *m_labels.result());
        if (has && !values.labels && m_session.value(untickedKey) != root()) {
            values.labels = true;
            m_tickedFor = root();
        } else if (!has && !m_tickedFor.isEmpty() && m_tickedFor != root()) {
            values.labels = false;
            m_tickedFor.clear();
        }
        m_ticked = values.labels;
        setVisible(has && !values.labels);
        m_settings.setValues(std::move(values));
    }

    BatchSettings& m_settings;
    const BatchController& m_batch;
    const ChainDocument& m_document;
    const OpenClip& m_clip;
    const ClipLabels& m_labels;
    Session& m_session;
    bool m_ticked;
    QString m_tickedFor; // The clips for which it was ticked here, and not by the user.
};

class CutClipRow final : public QWidget {
public:
    CutClipRow(const BatchSettings& settings, OpenClip& clip, const Player& player,
               const std::function<void(const ClipRef&)>& hear)
        : m_settings(settings), m_clip(clip), m_player(player) {
        m_hear = button(QObject::tr("Hear a cut clip"),
                        QObject::tr("Opens the one under the playhead, as the batch will write it, and then the next."),
                        [this, hear] { hear(cutNext()); });
        m_back = button(QObject::tr("Back to the whole clip"), {}, [this] { m_clip.open(m_whole); });
        setLayout(row({m_hear, m_back, {m_words, 1}}, 6));
        connect(&settings, &BatchSettings::changed, this, &CutClipRow::showState);
        connect(&clip, &OpenClip::opening, this, &CutClipRow::showState);
        connect(&clip, &OpenClip::opened, this, &CutClipRow::showState);
        showState();
    }

private:
    bool showsSegment() const { return m_clip.ref() == m_segment && m_segment != m_whole; }

    ClipRef cutNext() {
        const Segmenting& cut = m_settings.values().segments;
        const bool goesOn = showsSegment();
        if (!goesOn) {
            m_whole = m_clip.ref();
            m_shape = m_clip.shape();
        }
        const Frames begin = std::llround(m_whole.part.startSeconds * m_shape.rate);
        const FrameRange all{begin, begin + m_shape.frames};
        const std::int64_t count = cut.countIn(all, m_shape.rate);
        m_segment = m_whole;
        if (count == 0)
            return m_segment;
        const double hopSeconds = cut.hopSeconds > 0 ? cut.hopSeconds : cut.seconds;
        m_index = goesOn ? (m_index + 1) % count
                         : std::clamp<std::int64_t>(std::int64_t(playhead() / hopSeconds), 0, count - 1);
        const FrameRange frames = cut.framesOf(all, m_shape.rate, m_index);
        m_segment.key = clipKey(WorkItem{{.id = m_whole.key}}, m_index);
        m_segment.part.startSeconds = double(frames.begin) / m_shape.rate;
        m_segment.part.seconds = double(frames.size()) / m_shape.rate;
        return m_segment;
    }

    double playhead() const { return m_player.position(Side::Upper); }

    void showState() {
        const ClipRef& ref = m_clip.ref();
        // A clip's key, and so its draws, depend on what the batch reads.
        const bool isInput = !ref.root.empty() && (absolutePath(m_settings.values().input) / "").lexically_normal() ==
                                                      (ref.root / "").lexically_normal();
        const std::size_t mark = ref.key.find_last_not_of("0123456789");
        const bool isRow = !showsSegment() && ref.part.seconds && mark != ref.key.npos && ref.key[mark] == '#';
        m_hear->setEnabled(isInput && !isRow && (m_clip.ready() || showsSegment()));
        m_back->setVisible(showsSegment());
        m_words->setText(!isInput ? QObject::tr("Open what stands under From to hear one.")
                         : isRow  ? QObject::tr("The lanes show one. Choose a clip to hear others.")
                         : showsSegment()
                             ? QObject::tr("From %1 of %2").arg(clockText(ref.part.startSeconds, 1), text(m_whole.key))
                             : QObject::tr("The lanes show the clip uncut."));
    }

    const BatchSettings& m_settings;
    OpenClip& m_clip;
    const Player& m_player;
    QPushButton* m_hear = nullptr;
    QPushButton* m_back = nullptr;
    QLabel* m_words = new ElidedLabel;
    ClipRef m_whole;
    Shape m_shape; // Of m_whole.
    ClipRef m_segment;
    std::int64_t m_index = 0;
};

} // namespace

QWidget* makeLabelsWarning(BatchSettings& settings, const BatchController& batch, const ChainDocument& document,
                           const OpenClip& clip, const ClipLabels& labels, Session& session) {
    return new LabelsWarning(settings, batch, document, clip, labels, session);
}

QWidget* makeCutClipRow(const BatchSettings& settings, OpenClip& clip, const Player& player,
                        const std::function<void(const ClipRef&)>& hear) {
    return new CutClipRow(settings, clip, player, hear);
}

} // namespace sonoloom::ui
