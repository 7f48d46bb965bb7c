// Colours and folds the manifest. Its text stays the same, so Copy still takes all of it.
"use strict";

(() => {
  const code = document.querySelector(".manifest code");
  const LINE = /^( *(?:- )*)(?:([^\s'"].*?|'.*?'):(?= |$))?(.*)$/s;
  const FEWEST_FOLDED = 3; // a shorter block is quicker to read than to open

  function coloured(line) {
    const [, start, key, value] = LINE.exec(line);
    const word = value.trim();
    const plain = /^(-?[\d.]+|true|false|null|\{\}|\[\])$/.test(word);
    const kind = /••••••|^\(left out\)$/.test(word) ? "masked" : plain ? "plain" : "text";
    return [start, ...(key ? [element("span", "key", key), ":"] : []), element("span", kind, value), "\n"];
  }

  // A list's dashes stand under its key, so a line is as deep as its last dash, or else its text.
  const depth = (line) => LINE.exec(line)[1].length;
  const isUnder = (line, head) => line.search(/\S/) + line.trimStart().startsWith("- ") > depth(head);

  function blocks(lines) {
    const nodes = document.createDocumentFragment();
    for (let at = 0, end; at < lines.length; at = end) {
      end = at + 1;
      while (lines[at].endsWith(":") && end < lines.length && isUnder(lines[end], lines[at])) end++;
      if (end - at <= FEWEST_FOLDED) {
        nodes.append(...coloured(lines[at]));
        end = at + 1;
      } else {
        const head = element("summary", "", ...coloured(lines[at]));
        const block = element("details", "", head, blocks(lines.slice(at + 1, end)));
        block.open = true;
        nodes.append(block);
      }
    }
    return nodes;
  }

  code?.replaceChildren(blocks(code.textContent.replace(/\n$/, "").split("\n")));
})();
