// The code of the BPF programs that are loaded. kallsyms may list it, but gives no sizes and no times.
#pragma once

#include "daemon/images/mapping_set.h"

#include <map>

namespace op {

/// It takes CAP_SYS_ADMIN, and knows of none without.
class BpfPrograms {
public:
    /// Adds those that have been loaded since the last call, and forgets those that have gone.
    void refresh();

    [[nodiscard]] const Mapping* find(RuntimeAddress address) const { return code_.find(address); }

private:
    MappingSet code_;
    std::map<std::uint32_t, std::vector<Mapping>> by_id_;
};

}  // namespace op
