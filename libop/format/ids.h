// The ids by which the parts of a session refer to each other. 0 is "none" or "unknown".
//
// On disk they are local to one recording. The reader renumbers them across all that it reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace op {

enum class TaskId : std::uint32_t { none };
enum class ContextId : std::uint32_t { none };
enum class ImageId : std::uint32_t { none };
enum class StackId : std::uint32_t { none };
enum class SourceFunctionId : std::uint32_t { none };
enum class CauseId : std::uint32_t { none };

template <class Id>
constexpr std::uint32_t number_of(Id id) {
    return static_cast<std::uint32_t>(id);
}

/// Values by id. `none` is valid too, and gives a default value that stands for the unknown.
template <class Id, class Value>
class IdTable {
public:
    Id add(Value value) {
        values_.push_back(std::move(value));
        return static_cast<Id>(values_.size() - 1);
    }

    Value& operator[](Id id) { return values_[number_of(id)]; }
    const Value& operator[](Id id) const { return values_[number_of(id)]; }

    /// One more than the highest id.
    [[nodiscard]] std::size_t id_limit() const { return values_.size(); }

    /// All entries, from `none` on.
    [[nodiscard]] const std::vector<Value>& with_none() const { return values_; }

    /// The real entries, in order of id.
    [[nodiscard]] auto begin() const { return values_.begin() + 1; }
    [[nodiscard]] auto end() const { return values_.end(); }

private:
    std::vector<Value> values_ = std::vector<Value>(1);
};

}  // namespace op
