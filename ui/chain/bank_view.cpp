#include "ui/chain/bank_view.h"

#include "ui/look/controls.h"
#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QComboBox>
#include <QLabel>
#include <QSizePolicy>
#include <QToolButton>

namespace sonoloom::ui {
namespace {

class BankView final : public QWidget {
public:
    BankView(BankBrowser& browser, Player& player) : m_browser(browser), m_player(player) {
        m_facts->setFont(smallFont());
        m_facts->setContentsMargins(0, 0, 6, 0);
        setTone(m_facts, Tone::Muted);
        setNameAndHelp(m_facts, tr("Size of the bank"));
        m_problem->setAccessibleName(tr("Problem with the sound"));
        m_sounds->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        m_sounds->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        m_sounds->setPlaceholderText(tr("Listen to one…"));
        m_hear = toolButton(Glyph::Play, tr("Listen to the last one chosen, or the first"), [this] {
            if (m_player.playingSound())
                m_player.stopSound();
            else
                hear(m_chosen);
        });
        setLayout(column({row({m_facts, m_sounds, m_hear}, 2), m_problem}));
        connect(m_sounds, &QComboBox::activated, this, &BankView::hear);
        connect(&browser, &BankBrowser::listed, this, &BankView::showSounds);
        connect(&browser, &BankBrowser::measured, this, [this] { m_facts->setText(m_browser.summary()); });
        connect(&browser, &BankBrowser::wasRead, &player, &Player::playSound);
        connect(&browser, &BankBrowser::failed, this, [this](const Diagnostic& diagnostic) {
            m_problem->setText(diagnosticText(diagnostic));
            m_problem->show();
        });
        connect(&player, &Player::changed, this, &BankView::showPlaying);
        hide();
    }

private:
    void showSounds() {
        const QStringList& names = m_browser.offered();
        const std::size_t all = m_browser.facts().sounds;
        QString help =
            tr("Choose a sound to hear it as it is in its file, for up to %1 s. The step still draws its own.")
                .arg(BankBrowser::longestHeardSeconds);
        if (std::size_t(names.size()) < all)
            help += '\n' + tr("These are %1 of the %2, evenly spread.").arg(names.size()).arg(countText(qint64(all)));
        setNameAndHelp(m_sounds, m_sounds->accessibleName(), help);
        m_chosen = 0;
        m_sounds->clear();
        m_sounds->addItems(names);
        m_facts->setText(m_browser.summary());
        m_problem->hide();
        m_player.stopSound();
        setVisible(!names.empty());
    }

    // A name shows only while its sound plays. Otherwise it would read as the one that the step uses.
    void showPlaying() {
        m_hear->setIcon(icon(m_player.playingSound() ? Glyph::Stop : Glyph::Play));
        m_sounds->setCurrentIndex(m_player.playingSound() ? m_chosen : -1);
    }

    void hear(int offer) {
        m_chosen = offer;
        m_problem->hide();
        m_browser.read(offer);
        showPlaying();
    }

    BankBrowser& m_browser;
    Player& m_player;
    QLabel* m_facts = label({});
    QLabel* m_problem = paragraph({}, Tone::Danger);
    QComboBox* m_sounds = comboBox(tr("Sounds of the bank"), {}, {});
    QToolButton* m_hear = nullptr;
    int m_chosen = 0;
};

} // namespace

QWidget* makeBankView(BankBrowser& browser, Player& player) {
    return new BankView(browser, player);
}

} // namespace sonoloom::ui
