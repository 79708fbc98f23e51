// All that the reader has picked, and its place in the address, so that Reload, Back and a copied link keep it.
//
// The address has names and not positions in our tables, so it also suits a page that is made anew.

/**
 * @typedef {object} View
 * @property {number} event
 * @property {number} task 0 for all.
 * @property {boolean} subtree Whether the pick takes in all that the task made.
 * @property {boolean} idle Whether tasks without samples are listed.
 * @property {[number, number] | null} slots The first and the last.
 * @property {number} picked A function, or 0.
 * @property {string} search
 * @property {boolean} bottomUp
 * @property {boolean} merged Whether the graph starts from the picked function.
 * @property {boolean} folded Whether recursion is.
 * @property {number[]} zoom The functions on the way to the box that has the whole width.
 * @property {boolean} lanes Whether they are shown in place of the graph.
 * @property {[number, number] | null} range What the lanes are zoomed to, in milliseconds.
 * @property {string} sort
 * @property {boolean} reversed
 */

/** @type {View} */
const firstView = {
  event: 0,
  task: 0,
  subtree: true,
  idle: false,
  slots: null,
  picked: 0,
  search: "",
  bottomUp: false,
  merged: false,
  folded: false,
  zoom: [],
  lanes: false,
  range: null,
  sort: "self",
  reversed: false,
};

/**
 * @template Value
 * @typedef {object} Field
 * @property {string} name
 * @property {(value: Value) => string} write
 * @property {(text: string) => Value | undefined} read Undefined if this page has no such thing.
 */

class Address {
  /** @param {Profile} profile */
  constructor(profile) {
    const { events, functions, slots, tasks } = profile.data;
    this.profile = profile;
    /** @type {string[] | null} */
    this.knownKeys = null;
    const eventNames = events.map(({ name }) => name);
    const codeNames = functions.name.map((name, id) => (profile.isCode(id) ? name : null));
    /** @type {{[Key in keyof View]: Field<View[Key]>}} */
    this.fields = {
      event: Address.oneOf("event", eventNames),
      task: Address.oneOf("task", tasks.tid.map(String)),
      subtree: Address.flag("subtree"),
      idle: Address.flag("idle"),
      slots: Address.pair("time", (first, last) => last < slots.start.length && [first, last].every(Number.isInteger)),
      picked: Address.oneOf("function", codeNames),
      search: { name: "search", write: String, read: String },
      bottomUp: Address.flag("bottom-up"),
      merged: Address.flag("merged"),
      folded: Address.flag("fold"),
      zoom: {
        name: "zoom",
        write: (ids) => ids.map((id) => this.keys()[id]).join("."),
        read: (text) => {
          const byKey = new Map(this.keys().map((key, id) => [key, id]));
          const ids = text.split(".").map((key) => byKey.get(key) ?? 0);
          return ids.includes(0) ? undefined : ids;
        },
      },
      lanes: Address.flag("timeline"),
      range: Address.pair("range", (from, to) => from < to && from < profile.duration),
      sort: { name: "sort", write: String, read: (text) => FunctionPane.sortKeys.find((key) => key === text) },
      reversed: Address.flag("reversed"),
    };
  }

  /** @param {string} name @returns {Field<boolean>} */
  static flag(name) {
    return { name, write: (isOn) => (isOn ? "1" : "0"), read: (text) => text !== "0" };
  }

  /**
   * @param {string} name @param {(first: number, last: number) => boolean} isValid
   * @returns {Field<[number, number] | null>}
   */
  static pair(name, isValid) {
    return {
      name,
      write: (pair) => pair?.join("-") ?? "",
      read: (text) => {
        const [first, last] = text.split("-").map(Number);
        return first <= last && isValid(first, last) ? [first, last] : undefined;
      },
    };
  }

  /**
   * An index, by its label. The second with one label has "~2" after it.
   * @param {string} name @param {(string | null)[]} labels @returns {Field<number>}
   */
  static oneOf(name, labels) {
    const allWith = (/** @type {string | null} */ wanted) =>
      labels.flatMap((label, index) => (label === wanted ? [index] : []));
    return {
      name,
      write: (index) => {
        const nth = allWith(labels[index]).indexOf(index) + 1;
        return nth > 1 || /~\d+$/.test(labels[index] ?? "") ? `${labels[index]}~${nth}` : `${labels[index]}`;
      },
      read: (text) => {
        const [, label, nth] = /^(.*)~(\d+)$/s.exec(text) ?? ["", text, "1"];
        return allWith(label)[Number(nth) - 1];
      },
    };
  }

  /** By function: a few letters that stand for it, since a path of whole names could take pages. */
  keys() {
    const taken = new Set();
    return (this.knownKeys ??= this.profile.data.functions.name.map((name, id) => {
      let hash = 0;
      for (const letter of `${name}/${baseName(this.profile.imageOf(id).path)}`) {
        hash = Math.imul(hash ^ letter.charCodeAt(0), 16777619) >>> 0;
      }
      for (hash %= 36 ** 5; taken.has(hash);) hash++;
      taken.add(hash);
      return hash.toString(36);
    }));
  }

  /** @returns {[keyof View, Field<any>][]} */
  entries() {
    return /** @type {any} */ (Object.entries(this.fields));
  }

  /** @returns {{view: View, unknown: string[]}} With the names of the fields that do not suit this page. */
  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const view = { ...firstView };
    const unknown = [];
    for (const [key, field] of this.entries()) {
      const text = given.get(field.name);
      const value = text === null ? firstView[key] : field.read(text);
      if (value === undefined) unknown.push(field.name);
      else Object.assign(view, { [key]: value });
    }
    view.merged &&= view.picked !== 0;
    return { view, unknown };
  }

  /** @param {View} view @param {boolean} replacing Otherwise it is a step for Back. */
  write(view, replacing) {
    const given = new URLSearchParams();
    for (const [key, field] of this.entries()) {
      if (String(view[key]) !== String(firstView[key])) given.set(field.name, field.write(view[key]));
    }
    if (String(given) === location.hash.slice(1)) return;
    try {
      history[replacing ? "replaceState" : "pushState"](null, "", `#${given}`);
    } catch {
      // A sandboxed frame has no address to keep it in.
    }
  }
}
