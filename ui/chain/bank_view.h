// What stands under a step's paths: how much sound they hold, and controls to hear it.
#pragma once

#include "ui/model/bank_browser.h"
#include "ui/model/player.h"

#include <QWidget>

namespace sonoloom::ui {

// It is hidden while the browser has no sounds.
QWidget* makeBankView(BankBrowser& browser, Player& player);

} // namespace sonoloom::ui
