#include "ui/batch/rate_menu.h"

#include "core/batch/output_rate.h"
#include "ui/look/controls.h"

#include <QComboBox>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

namespace sonoloom::ui {
namespace {

constexpr int inputsRate = 0;
constexpr int drawnRate = -1;
constexpr std::string_view rateStepId = "output-rate";

// Resampling moves the peaks, so it goes before the steps that set the final level.
std::size_t placeOfRateStep(const Step& root) {
    std::size_t place = root.children.size();
    while (place > 0 && root.children[place - 1].schema->category == Category::Level)
        --place;
    return place;
}

// Null if the last Resample may be a part of the sound, as before a telephone codec. The menu leaves such a step alone.
const Step* rateStepOf(const Chain& chain) {
    const Step* last = lastRateChange(chain);
    const std::vector<Step>& steps = chain.root.children;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        if (&steps[index] == last && (last->id.starts_with(rateStepId) || index + 1 == placeOfRateStep(chain.root)))
            return last;
    }
    return nullptr;
}

void setOutputRate(ChainDocument& document, int rate) {
    const QString undoText = QObject::tr("change of sample rate");
    const auto setRate = [rate](Step& step) {
        step.p = 1;
        step.setting("sample_rate") = Setting::fixed(double(rate));
    };
    if (const Step* step = rateStepOf(document.chain())) {
        const std::string id = step->id;
        return rate == inputsRate ? document.remove(id) : document.editStep(undoText, id, setRate);
    }
    if (rate == inputsRate)
        return;
    Step step = makeStep(*schemaOfType("Resample"));
    step.id = rateStepId;
    for (int number = 2; document.step(step.id) != nullptr; ++number)
        step.id = std::string(rateStepId) + '-' + std::to_string(number);
    setRate(step);
    document.editStep(undoText, {}, [&](Step& root) {
        root.children.insert(root.children.begin() + std::ptrdiff_t(placeOfRateStep(root)), step);
    });
}

int outputRateOf(const Chain& chain) {
    return fixedOutputRate(chain).value_or(lastRateChange(chain) != nullptr ? drawnRate : inputsRate);
}

void showOutputRate(QComboBox& menu, const Chain& chain) {
    const int current = outputRateOf(chain);
    std::set rates{current, 8000, 16000, 22050, 24000, 32000, 44100, 48000};
    if (current == inputsRate || rateStepOf(chain) != nullptr)
        rates.insert(inputsRate);
    menu.clear();
    for (const int rate : rates)
        menu.addItem(rate == inputsRate  ? QObject::tr("As the input")
                     : rate == drawnRate ? QObject::tr("As drawn")
                                         : QObject::tr("%1 kHz").arg(rate / 1000.0),
                     rate);
    menu.setCurrentIndex(menu.findData(current));
}

} // namespace

QComboBox* makeRateMenu(ChainDocument& document) {
    QComboBox* menu = comboBox(QObject::tr("Output sample rate"),
                               QObject::tr("Gives all outputs one rate, by a Resample step in the chain."), {});
    showOutputRate(*menu, document.chain());
    auto* throttle = new RefreshThrottle(menu, 0, [menu, &document] { showOutputRate(*menu, document.chain()); });
    QObject::connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
    QObject::connect(menu, &QComboBox::activated, menu, [menu, &document](int index) {
        if (const int rate = menu->itemData(index).toInt(); rate != outputRateOf(document.chain()))
            setOutputRate(document, rate);
    });
    return menu;
}

} // namespace sonoloom::ui
