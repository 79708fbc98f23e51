// Undoing what killed recorders have left in the cgroup tree.
#pragma once

namespace op {

/// Thaws what a dead recorder froze, and removes the cgroups of dead operfs, wherever they are. The tasks in
/// those go on. What belongs to a live recorder, or to anyone else, is left alone.
void clear_stale_cgroups();

}  // namespace op
