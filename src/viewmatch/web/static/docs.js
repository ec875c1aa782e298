// Swagger UI, on this server's OpenAPI description.

/** Swagger's own Markdown is parsed as HTML, which the content security policy forbids. Ours has `code` and tables. */
function textOnly({ React: { createElement } }) {
  const spans = (text) => text.split("`").map((part, at) => (at % 2 ? createElement("code", { key: at }, part) : part));
  const cell = (tag) => (text) => createElement(tag, null, spans(text.trim()));
  const row = (line, at) => createElement("tr", null, ...line.split("|").slice(1, -1).map(cell(at ? "td" : "th")));
  const table = (text) => createElement("tbody", null, ...text.split("\n").toSpliced(1, 1).map(row));
  const block = (text, key) =>
    text.startsWith("|") ? createElement("table", { key }, table(text)) : createElement("p", { key }, spans(text));
  const paragraphs = (text) => text.split("\n\n").map(block);
  const Markdown = ({ source }) => createElement("div", { className: "renderedMarkdown" }, paragraphs(source ?? ""));
  return { wrapComponents: { Markdown: () => Markdown } };
}

history.replaceState(null, "", location.pathname); // By now the token is in a cookie.
document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger",
  plugins: [textOnly],
  tryItOutEnabled: true,
  validatorUrl: null, // It is on the network.
});
