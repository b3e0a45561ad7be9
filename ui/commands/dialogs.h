// The window's few dialogs.
#pragma once

#include "core/engine/engine.h"
#include "ui/model/wording.h"

#include <QDialogButtonBox>
#include <QString>
#include <QStringList>

#include <functional>

class QDialog;
class QMenuBar;
class QWidget;

namespace sonoloom::ui {

// Under the dialog's layout. They accept and reject it.
QDialogButtonBox* addButtons(QDialog& dialog, QDialogButtonBox::StandardButtons which);

// Each filter names one extension, which a name without any gets.
std::optional<Path> askSavePath(QWidget* parent, const QString& title, const Path& suggested,
                                const QStringList& filters);

std::optional<EngineOptions> askEngineOptions(QWidget* parent, EngineOptions options);

// The index of the answer, or -1 for Cancel.
int ask(QWidget* parent, const QString& question, const QString& detail, const QStringList& answers);

// Returns at once. Unless the user cancels, `choose` gets the index of the entry.
void askWhich(QWidget* parent, const QString& question, const QStringList& entries, const QString& action,
              const std::function<void(int)>& choose);

// Lists the keys of every action in the menus.
void showKeySheet(QWidget* parent, const QMenuBar& menus);

// Terms, each with its meaning.
void showGlossary(QWidget* parent, const QString& title, const QList<std::pair<QString, QString>>& entries);

void showAbout(QWidget* parent);

} // namespace sonoloom::ui
