// The failures that the engine reports. Each message is a whole sentence for the user: the file, the place, the cause.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

namespace sonoloom {

// An input failed or the job could not run.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The request itself is wrong: a bad option or a bad chain.
struct UsageError : Error {
    using Error::Error;
};

// A ceiling that is too low, for a front end that offers to raise it.
struct Shortfall {
    bool onCard = false;
    std::size_t ceilingBytes = 0;
    std::size_t neededBytes = 0; // The smallest ceiling that would do.
    std::string stepId;          // The step that needs most; empty for the clip itself.
    std::string stepType;
    bool operator==(const Shortfall&) const = default;
};

// The work cannot be done within the memory ceiling.
struct BudgetError : Error {
    using Error::Error;
    std::optional<Shortfall> shortfall;
};

inline std::optional<Shortfall> shortfallOf(const std::exception& error) {
    const auto* budget = dynamic_cast<const BudgetError*>(&error);
    return budget != nullptr ? budget->shortfall : std::nullopt;
}

// A disk refused a write. Later outputs would fail too, so a batch stops.
struct StorageError : Error {
    using Error::Error;
};

// The GPU or its driver failed.
struct DeviceError : Error {
    using Error::Error;
};

// The device has less free memory than the budget allows for, because other programs hold it.
struct OutOfDeviceMemory : DeviceError {
    using DeviceError::DeviceError;
};

// The chain itself turned the clip down.
struct Rejected : Error {
    using Error::Error;
};

struct Cancelled : Error {
    Cancelled() : Error("Cancelled.") {}
};

} // namespace sonoloom
