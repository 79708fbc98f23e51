// Loading and unloading opkin.ko.
#pragma once

namespace op {

[[nodiscard]] bool is_module_loaded();

/// Through modprobe. One that is loaded already is left as it is. Throws with the reason.
void load_module();

/// Does nothing if it is not loaded. Throws if it is in use.
void unload_module();

}  // namespace op
