// Finds functions, programs and images by name. flame/flame.js follows the same rules.

/**
 * @typedef {object} Finding
 * @property {string} kind "function", "program" or "image", each of which is also a prefix for a search.
 * @property {Uint8Array} marked By function.
 */

class Search {
  /** @param {Profile} profile @param {string} typed */
  constructor(profile, typed) {
    // "image::load" is a function.
    const [, prefix, text] = /^(?:(function|program|image):(?!:))?\s*(.*)$/s.exec(typed.trim()) ?? [];
    this.profile = profile;
    this.text = text ?? "";
    this.problem = "";
    /** Only the kinds that have a match. @type {Finding[]} */
    this.findings = [];
    /** By function: whether it stands out. Null if there is no search. @type {Uint8Array | null} */
    this.marked = null;
    const matches = this.matcher();
    if (!matches) return;

    this.findings = ["function", "program", "image"]
      .filter((kind) => !prefix || kind === prefix)
      .map((kind) => ({ kind, marked: this.find(kind, matches) }))
      .filter(({ marked }) => marked.includes(1));
    // Otherwise "parse" would mark every function of a program called "parser".
    const shown = this.findings.filter(({ kind }) => kind !== "image" || this.findings[0].kind !== "function");
    this.marked = new Uint8Array(profile.data.functions.name.length).map((_, id) =>
      Number(shown.some(({ marked }) => marked[id])),
    );
  }

  /** @returns {((name: string) => boolean) | null} */
  matcher() {
    if (!/^\/.+\/$/.test(this.text)) {
      const lower = this.text.toLowerCase();
      return lower ? (name) => name.toLowerCase().includes(lower) : null;
    }
    try {
      const expression = new RegExp(this.text.slice(1, -1), "i");
      return (name) => expression.test(name);
    } catch (error) {
      this.problem = `Invalid expression: ${String(error).split(": ").at(-1)}`;
      return null;
    }
  }

  /** @param {string} kind @param {(name: string) => boolean} matches */
  find(kind, matches) {
    const { name, image, role, program } = this.profile.data.functions;
    const images = this.profile.data.images.map(({ path }, id) => id !== 0 && matches(baseName(path)));
    /** @type {Record<string, (id: number) => boolean>} */
    const tests = {
      function: (id) => this.profile.isCode(id) && matches(name[id]),
      program: (id) => role[id] === Role.program && [name[id], program[id]].some((text) => text && matches(text)),
      image: (id) => role[id] !== Role.mark && images[image[id]],
    };
    return Uint8Array.from(name, (_, id) => Number(tests[kind](id)));
  }

  /** Whether the table of functions has it. A search that finds only programs leaves all. @param {number} id */
  lists(id) {
    return this.marked?.[id] !== 0 || (this.findings.length === 1 && this.findings[0].kind === "program");
  }

  /** For each kind that has samples: how many match, and their cost. @param {Sums} sums */
  summaries(sums) {
    const { image } = this.profile.data.functions;
    return this.findings.flatMap(({ kind, marked }) => {
      const ids = [...marked.keys()].filter((id) => marked[id] && sums.functionTotal.samples[id] > 0);
      if (ids.length === 0) return [];
      const count = kind === "image" ? new Set(ids.map((id) => image[id])).size : ids.length;
      const cost = sums.through(marked);
      const text = `${counted(count, kind)} in ${counted(cost.samples, "sample")}, ${shareText(cost, sums.whole())}`;
      return [{ text, narrowed: `${kind}:${this.text}` }];
    });
  }
}
