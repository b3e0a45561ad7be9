// A chain of random transforms: a plain tree that copies, compares and crosses threads.
#pragma once

#include "core/chain/schema.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace sonoloom {

struct SoundBank;

using Literal = std::variant<double, bool, std::string>;

// What the user chose for one parameter.
struct Setting {
    enum class Form {
        Fixed,    // One value; for Paths, any number of them.
        Interval, // The least and the greatest.
        Choice,   // One at random.
        Each,     // Copy k takes entry k modulo the number of entries.
    };
    Form form = Form::Fixed;
    std::vector<Literal> values;

    static Setting fixed(Literal value) { return {Form::Fixed, {std::move(value)}}; }
    static Setting between(double low, double high) { return {Form::Interval, {low, high}}; }

    bool operator==(const Setting&) const = default;
};

struct Step {
    const Schema* schema = nullptr;
    std::string id; // The step's draws depend on it, so it is kept when the step moves.
    bool enabled = true;
    double p = 1;
    double weight = 1;             // How likely a OneOf is to pick it, relative to its siblings.
    std::vector<Setting> settings; // One for each of the schema's parameters, in their order.
    std::vector<Step> children;

    // Throws std::out_of_range for a name that the schema lacks.
    Setting& setting(std::string_view name);
    const Setting& setting(std::string_view name) const;

    bool operator==(const Step&) const = default;
};

// A step with every default, no paths and no id.
Step makeStep(const Schema& schema);

struct Chain {
    Chain();

    std::string name; // For presets; may be empty.
    std::string description;
    Step root;                    // A Compose with an empty id. Its children are the top-level steps.
    std::filesystem::path folder; // Relative paths start here; empty for the working folder.
    std::optional<Step> features; // A filterbank, which runs after the root and holds the steps that change features.

    // What "input:" stands for: the clips of the job or of the call. It is no part of a chain file.
    std::shared_ptr<const SoundBank> inputClips;

    bool makesFeatures() const { return features && features->enabled; }

    bool operator==(const Chain&) const = default;
};

// Gives each step that has no id its type in lower case, then with -2, -3 and so on, in document order.
void assignIds(Chain& chain);

// Null if no step has that id.
Step* findStep(Chain& chain, std::string_view id);
const Step* findStep(const Chain& chain, std::string_view id);

// In place of a path of partners.
inline constexpr std::string_view inputPath = "input:";

// Whether any step that is not bypassed takes partners, and whether one takes them from inputPath.
bool takesPartners(const Chain& chain);
bool takesPartnersFromInput(const Chain& chain);
bool takesPartnersFromInput(const Step& step);

// A path as a chain holds it, made absolute. "~/" is the home folder and "demo:" the project's own demo audio.
std::filesystem::path resolvePath(const Chain& chain, std::string_view written);

} // namespace sonoloom
