// The boxes of a flame graph. A box finds its children when first asked, so only what is drawn is computed.

/**
 * @typedef {object} Direction
 * @property {CallTree} tree
 * @property {boolean} bottomUp
 * @property {Counts} counts What a box's `origins` refer to.
 */

class Box {
  /** @param {Direction} direction @param {Box | null} parent @param {number} id A function, or 0 for all. */
  constructor(direction, parent, id) {
    this.direction = direction;
    this.parent = parent;
    this.id = id;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.samples = 0;
    this.weight = 0;
    /** The calls that are merged in this box. @type {number[]} */
    this.calls = [];
    /** For each of those, the call whose count it carries. @type {number[]} */
    this.origins = [];
    /** @type {Box[] | null} */
    this.knownChildren = null;
  }

  /**
   * @param {Sums} sums @param {CallTree} tree @param {boolean} bottomUp
   * @param {number} id The function to start from, wherever it was called; or 0.
   */
  static root(sums, tree, bottomUp, id) {
    // From its innermost call, the way up passes all the callers of a recursive function.
    const own = tree.gather(bottomUp && id !== 0 ? sums.innermostCalls(id) : sums.callSelf);
    const counts = bottomUp ? own : own.subtrees(tree.callers);
    const root = new Box({ tree, bottomUp, counts }, null, id);
    const isCovered = new Uint8Array(tree.callers.length);
    for (let call = 0; call < isCovered.length; call++) {
      const isOutermost = !isCovered[tree.callers[call]];
      isCovered[call] = Number(!isOutermost || tree.functionOf[call] === id);
      if ((bottomUp || (isOutermost && isCovered[call])) && counts.samples[call] > 0) root.add(call, call);
    }
    return root;
  }

  /** @param {number} call @param {number} origin */
  add(call, origin) {
    this.calls.push(call);
    this.origins.push(origin);
    this.samples += this.direction.counts.samples[origin];
    this.weight += this.direction.counts.weight[origin];
  }

  /** Heaviest first. @returns {Box[]} */
  children() {
    if (this.knownChildren) return this.knownChildren;
    const { tree, bottomUp, counts } = this.direction;
    const { callees, callers, functionOf } = tree;
    /** @type {Map<number, Box>} */
    const children = new Map();
    /** @type {Box | undefined} */
    let child;
    const add = (/** @type {number} */ call, /** @type {number} */ origin) => {
      if (call === 0 || counts.samples[origin] === 0) return;
      if (child?.id !== functionOf[call]) child = children.get(functionOf[call]);
      if (!child) {
        child = new Box(this.direction, this, functionOf[call]);
        children.set(child.id, child);
      }
      child.add(call, origin);
    };
    this.calls.forEach((call, index) => {
      if (bottomUp) {
        add(this.id === 0 ? call : callers[call], this.origins[index]);
      } else {
        for (let callee = callees.first[call]; callee !== 0; callee = callees.next[callee]) add(callee, callee);
      }
    });
    this.knownChildren = [...children.values()].sort((left, right) => right.weight - left.weight || left.id - right.id);
    return this.knownChildren;
  }

  /** From the root to this box. */
  lineage() {
    const boxes = [];
    for (let box = /** @type {Box | null} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** The functions on the way from the root. */
  path() {
    return this.lineage()
      .slice(1)
      .map(({ id }) => id);
  }

  /** Of a root: the box that goes furthest along this way. @param {number[]} path */
  nearest(path) {
    let box = /** @type {Box} */ (this);
    for (const step of path) {
      const child = box.children().find(({ id }) => id === step);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** What is not in its children. @returns {Count} */
  remainder() {
    const rest = { samples: this.samples, weight: this.weight };
    for (const child of this.children()) {
      rest.samples -= child.samples;
      rest.weight -= child.weight;
    }
    return rest;
  }
}

/** The boxes that a search marks, drawn or not. They are found as they are asked for, heavier branches first. */
class BoxMatches {
  /** @param {Box} root @param {Uint8Array} marked By function. @param {Profile} profile */
  constructor(root, marked, profile) {
    const { tree, bottomUp, counts } = root.direction;
    this.marked = marked;
    this.profile = profile;
    this.leads = tree.leadingTo(marked, bottomUp, counts);
    this.waiting = [root];
    /** @type {Box[]} */
    this.found = [];
    this.position = -1;
  }

  /** Whether it or a box beneath it is marked. @param {Box} box */
  holds(box) {
    return box.calls.some((call) => this.leads[call]);
  }

  /** Goes round at the end. @param {number} by 1 or -1. @returns {Box | undefined} */
  step(by) {
    const wanted = Math.max(0, this.position + by);
    while (this.found.length <= wanted && this.waiting.length > 0) {
      const box = /** @type {Box} */ (this.waiting.pop());
      const above = box.parent?.id ?? 0;
      // A run of marked functions is one match.
      if (this.marked[box.id] && !(this.marked[above] && this.profile.isCode(above))) this.found.push(box);
      for (const child of [...box.children()].reverse()) if (this.holds(child)) this.waiting.push(child);
    }
    this.position = wanted < this.found.length ? wanted : 0;
    return this.found[this.position];
  }
}

/**
 * @typedef {object} PlacedBox
 * @property {Box | null} box Null for siblings too narrow to draw.
 * @property {Box[]} [narrow] Those siblings.
 * @property {number} x
 * @property {number} width
 */

/** The boxes by depth and from left to right, when `zoomed` fills the width. @param {Box} zoomed @param {number} width */
function placeBoxes(zoomed, width) {
  const narrowest = 1.5;
  const scale = width / (zoomed.weight || 1);
  /** @type {PlacedBox[][]} */
  const rows = zoomed.lineage().map((box) => [{ box, x: 0, width }]);
  for (;;) {
    /** @type {PlacedBox[]} */
    const row = [];
    for (const parent of rows[rows.length - 1]) {
      let x = parent.x;
      let rest = 0;
      const narrow = [];
      for (const box of parent.box?.children() ?? []) {
        if (box.weight * scale < narrowest) {
          rest += box.weight * scale;
          narrow.push(box);
        } else {
          row.push({ box, x, width: box.weight * scale });
          x += box.weight * scale;
        }
      }
      if (rest > 0) row.push({ box: null, narrow, x, width: rest });
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}
