// The selected step's ranges and what it drew from them.
#pragma once

#include "ui/chain/band_editor.h"
#include "ui/chain/parameter_editor.h"
#include "ui/chain/response_view.h"
#include "ui/look/controls.h"
#include "ui/model/bank_browser.h"
#include "ui/model/player.h"

#include <QWidget>

namespace sonoloom::ui {

class StepForm : public QWidget {
    Q_OBJECT
public:
    StepForm(ChainDocument& document, OpenClip& clip, EngineHost& engines, Preview& preview, Player& player);

    // The selected step's name.
    QLabel* titleLabel() const { return m_title; }

    // All that scrolls, and the height at which it would not have to.
    QWidget* content() const { return m_content; }
    int neededHeight() const;

private:
    const Step& shownStep() const;
    void rebuild();
    ParameterEditor* addEditor(const Parameter& parameter, const Setting& initial,
                               const std::function<void(Step&, const Setting&)>& assign);
    void showStep();
    void showDraw();

    ChainDocument& m_document;
    OpenClip& m_clip;
    EngineHost& m_engines;
    Preview& m_preview;
    Player& m_player;
    std::string m_id;
    const Schema* m_schema = nullptr;
    ElidedLabel* m_title = new ElidedLabel(Tone::Plain);
    QLabel* m_summary = paragraph({});
    QLabel* m_problem = paragraph({}, Tone::Danger);
    ResponseView* m_response = new ResponseView;
    BandEditor* m_band = new BandEditor;
    BankBrowser* m_bank;
    QWidget* m_bankView;
    QWidget* m_content = nullptr;
    QBoxLayout* m_editorColumn = column({}, 6);
    ParameterEditor* m_probability = nullptr;
    ParameterEditor* m_weight = nullptr;
    std::vector<ParameterEditor*> m_editors;
};

} // namespace sonoloom::ui
