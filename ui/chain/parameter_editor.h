// The controls for one parameter, made from its schema.
#pragma once

#include "core/chain/chain.h"
#include "ui/model/wording.h"

#include <QColor>
#include <QWidget>

#include <functional>

class QLineEdit;

namespace sonoloom::ui {

class ParameterEditor : public QWidget {
    Q_OBJECT
public:
    // The parameter must outlive the editor. `initial` is what a reset gives.
    static ParameterEditor* create(const Parameter& parameter, const Setting& initial);

    // Relative paths start at `folder`.
    virtual void showSetting(const Setting& setting, const QColor& colour, const Path& folder) = 0;
    virtual void showDrawn(const std::optional<Literal>& /*value*/) {}

    // Marks the parameter as the reason why the chain cannot run.
    virtual void setFaulty(bool /*faulty*/) {}

signals:
    void edited(const sonoloom::Setting& setting);
    void gestureBegan();
    void gestureEnded();
    void auditioned(double value);
};

// A line edit that commits typed text once, and gives up the keyboard focus on Return.
QLineEdit* committingField(const QString& name, const QString& help, const std::function<void(const QString&)>& typed);

// Leaves text that is being typed alone.
void showText(QLineEdit* edit, const QString& words);

// Says under the field that its text is not accepted, and what would be.
void refuseText(QLineEdit* edit, const QString& typed, const QString& accepted);

// Asks for a folder of sounds, or for files.
std::optional<Setting> chooseSounds(QWidget* parent, const Parameter& parameter, const Path& start, bool files = false);

} // namespace sonoloom::ui
