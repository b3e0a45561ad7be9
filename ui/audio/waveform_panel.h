// The middle of the window: the two lanes, the controls of that view, the transcript, and eight copies.
#pragma once

#include "ui/audio/waveform_view.h"
#include "ui/look/controls.h"
#include "ui/model/session.h"

#include <QStackedWidget>

class QMenu;

namespace sonoloom::ui {

class Commands;

class WaveformPanel : public QStackedWidget {
    Q_OBJECT
public:
    WaveformPanel(ChainDocument& document, OpenClip& clip, Preview& preview, Player& player, ClipLabels& labels,
                  LaneMeasures& measures, Session& session, Commands& commands);

signals:
    void detailsWanted(const QString& details);

private:
    QLayout* buildHeader(Session& session, Commands& commands);
    QLayout* buildListeningButtons(Commands& commands);
    QWidget* buildZoomButton();
    QWidget* buildTranscript();
    void addViewOptions(QMenu* menu, QAction* before, Session& session, LaneMeasures& measures);
    QLayout* buildScrollBar();
    QLayout* buildVariations();
    void showClip();
    void showListening();

    ChainDocument& m_document;
    OpenClip& m_clip;
    Preview& m_preview;
    Player& m_player;
    ClipLabels& m_labels;
    WaveformView* m_view;
    ElidedLabel* m_name = new ElidedLabel(Tone::Plain);
    QToolButton* m_warnings = toolButton(Glyph::Warning, tr("Warnings"));
    Notice* m_listening = nullptr;
    EmptyState* m_empty = nullptr;
};

} // namespace sonoloom::ui
