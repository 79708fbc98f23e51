// The tree that a flame graph is drawn from: the profile's calls, or those with recursion folded.

class CallTree {
  /**
   * @param {ArrayLike<number>} callers @param {ArrayLike<number>} functionOf By node.
   * @param {Int32Array | null} nodeOf By the profile's call, with 0 for one that is left out. Null if they are the nodes.
   */
  constructor(callers, functionOf, nodeOf, callees = new Children(callers)) {
    this.callers = callers;
    this.functionOf = functionOf;
    this.nodeOf = nodeOf;
    this.callees = callees;
  }

  /** @param {Profile} profile */
  static whole(profile) {
    return new CallTree(profile.data.calls.caller, profile.functionOf, null, profile.callees);
  }

  /**
   * A call of a function that is already on the stack goes back to that frame. So each caller is a true one.
   * @param {Profile} profile @param {number} start If not 0, only this function's calls and what is beneath them.
   */
  static folded(profile, start) {
    const { calls, functions } = profile.data;
    const [callers, functionOf] = [[0], [0]];
    const nodeOf = new Int32Array(calls.caller.length);
    /** @type {Map<number, number>} */
    const known = new Map();
    for (let call = 1; call < nodeOf.length; call++) {
      const [id, above] = [profile.functionOf[call], nodeOf[calls.caller[call]]];
      if (start !== 0 && above === 0 && id !== start) continue;
      let node = profile.outermostOfFunction[call] || !profile.isCode(id) ? 0 : above;
      while (node !== 0 && functionOf[node] !== id) node = callers[node];
      const key = above * functions.name.length + id;
      node ||= known.get(key) ?? 0;
      if (node === 0) {
        known.set(key, (node = callers.push(above) - 1));
        functionOf.push(id);
      }
      nodeOf[call] = node;
    }
    return new CallTree(callers, functionOf, nodeOf);
  }

  /** By node. @param {Counts} counts By the profile's call. */
  gather(counts) {
    if (!this.nodeOf) return counts;
    const sums = new Counts(this.callers.length);
    this.nodeOf.forEach((node, call) => node !== 0 && sums.add(node, counts, call));
    return sums;
  }

  /**
   * Whether each node is marked or leads to one that is: among its callers, or among its callees.
   * @param {Uint8Array} marked By function. @param {boolean} upwards
   * @param {Counts} totals A callee without samples does not count.
   */
  leadingTo(marked, upwards, totals) {
    const leads = Uint8Array.from(this.functionOf, (id) => marked[id]);
    if (upwards) {
      for (let node = 1; node < leads.length; node++) leads[node] |= leads[this.callers[node]];
    } else {
      for (let node = leads.length - 1; node > 0; node--) {
        if (totals.samples[node] > 0) leads[this.callers[node]] |= leads[node];
      }
    }
    return leads;
  }
}
