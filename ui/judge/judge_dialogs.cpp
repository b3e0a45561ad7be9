#include "ui/judge/judge_dialogs.h"

#include "core/base/places.h"
#include "ui/commands/dialogs.h"
#include "ui/look/controls.h"
#include "ui/model/snippets.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

namespace sonoloom::ui {

QString tunableTitle(const Tunable& tunable, const ChainDocument& document) {
    return document.title(tunable.stepId) + ": " +
           (tunable.parameter != nullptr                 ? text(tunable.parameter->label)
            : tunable.kind == Tunable::Kind::Probability ? QObject::tr("Probability")
                                                         : QObject::tr("Weight"));
}

std::optional<std::vector<std::string>> askLocks(QWidget* parent, const ChainDocument& document,
                                                 const std::vector<std::string>& earlier) {
    const std::vector<Tunable> tunables = tunablesOf(document.chain());
    QDialog dialog(parent);
    dialog.setWindowTitle(QObject::tr("Fit the chain"));
    auto* list = new QListWidget;
    list->setAccessibleName(QObject::tr("Values to tune"));
    for (const Tunable& tunable : tunables) {
        const QString now = text(formatTunable(tunable, tunable.valueIn(document.chain()), true));
        auto* item = new QListWidgetItem(tunableTitle(tunable, document) + ", " + now, list);
        item->setCheckState(std::ranges::count(earlier, tunable.fullName()) > 0 ? Qt::Unchecked : Qt::Checked);
    }
    QLabel* hint = paragraph(
        tunables.empty()
            ? QObject::tr("The chain has nothing to fit. Add a step of level, filtering, noise, rooms or distortion.")
            : QObject::tr("Fit tunes the ticked values. Untick one to lock it; a step that always runs then keeps "
                          "doing so. A value that is not a range stays "
                          "as it is, and so do timing and pitch. Undo takes the whole fit back."));
    dialog.setLayout(column({hint, list}, 10, {14, 14, 14, 14}));
    QPushButton* fit =
        addButtons(dialog, QDialogButtonBox::Ok | QDialogButtonBox::Cancel)->button(QDialogButtonBox::Ok);
    fit->setText(QObject::tr("Fit"));
    const auto unticked = [&] {
        std::vector<std::string> locks;
        for (int index = 0; index < list->count(); ++index)
            if (list->item(index)->checkState() == Qt::Unchecked)
                locks.push_back(tunables[std::size_t(index)].fullName());
        return locks;
    };
    const auto update = [&] { fit->setEnabled(unticked().size() < tunables.size()); };
    QObject::connect(list, &QListWidget::itemChanged, &dialog, update);
    update();
    list->setVisible(!tunables.empty());
    dialog.resize(470, tunables.empty() ? dialog.heightForWidth(470) : 400);
    return dialog.exec() == QDialog::Accepted ? std::optional(unticked()) : std::nullopt;
}

std::optional<std::vector<Scorer>> askScorers(QWidget* parent, const std::vector<Scorer>& earlier) {
    constexpr std::size_t fewestRows = 3;
    QDialog dialog(parent);
    dialog.setWindowTitle(QObject::tr("Scorers"));
    auto* grid = new QGridLayout;
    grid->addWidget(label(QObject::tr("Name")), 0, 0);
    grid->addWidget(label(QObject::tr("Command")), 0, 1);
    grid->setColumnStretch(0, 1);
    grid->setColumnStretch(1, 5);
    std::vector<std::pair<QLineEdit*, QLineEdit*>> fields;
    while (fields.size() < std::max(fewestRows, earlier.size() + 1)) {
        const Scorer scorer = fields.size() < earlier.size() ? earlier[fields.size()] : Scorer();
        const auto [name, command] =
            fields.emplace_back(new QLineEdit(text(scorer.name)), new QLineEdit(text(scorer.command)));
        name->setAccessibleName(QObject::tr("Name %1").arg(fields.size()));
        command->setAccessibleName(QObject::tr("Command %1").arg(fields.size()));
        grid->addWidget(name, int(fields.size()), 0);
        grid->addWidget(command, int(fields.size()), 1);
    }
    const auto typed = [&] {
        std::vector<Scorer> scorers;
        for (const auto& [name, command] : fields) {
            const QString given = name->text().trimmed();
            if (!command->text().trimmed().isEmpty())
                scorers.push_back(
                    {exactBytes(given.isEmpty() ? QObject::tr("scorer %1").arg(scorers.size() + 1) : given),
                     exactBytes(command->text().trimmed())});
        }
        return scorers;
    };
    QPushButton* example = button(QObject::tr("Add the Hugging Face example"), {}, [&] {
        const auto free = std::ranges::find_if(fields, [](const auto& pair) { return pair.second->text().isEmpty(); });
        if (free == fields.end())
            return;
        free->first->setText("whisper-tiny");
        free->second->setText("python3 " + shellWord(pathText(resourceFolder() / "scorers/hugging_face.py")) +
                              " openai/whisper-tiny");
    });
    example->setAutoDefault(false);
    QLabel* hint = paragraph(QObject::tr("A scorer is a program of yours that reads a line of JSON for each clip, and "
                                         "answers with its text or label. It "
                                         "starts only when you press Run or Resume. With none, the sweep shows ESTOI. "
                                         "Clear a command to remove its scorer."));
    QLabel* problem = label({}, Tone::Danger);
    dialog.setLayout(column({hint, grid, row({example, problem, nullptr})}, 10, {14, 14, 14, 14}));
    QPushButton* accept =
        addButtons(dialog, QDialogButtonBox::Ok | QDialogButtonBox::Cancel)->button(QDialogButtonBox::Ok);
    for (QLineEdit* field : dialog.findChildren<QLineEdit*>())
        QObject::connect(field, &QLineEdit::textChanged, &dialog, [&] {
            const std::vector<Scorer> scorers = typed();
            accept->setEnabled(std::ranges::all_of(scorers, [&](const Scorer& scorer) {
                return std::ranges::count(scorers, scorer.name, &Scorer::name) == 1;
            }));
            problem->setText(accept->isEnabled() ? "" : QObject::tr("Each scorer needs a name of its own."));
        });
    dialog.resize(760, dialog.heightForWidth(760));
    return dialog.exec() == QDialog::Accepted ? std::optional(typed()) : std::nullopt;
}

} // namespace sonoloom::ui
