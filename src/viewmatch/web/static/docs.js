// Swagger UI, on this server's OpenAPI description.

/** Swagger's own Markdown is parsed as HTML, which the content security policy forbids. Ours has only `code`. */
function textOnly({ React: { createElement } }) {
  const spans = (text) => text.split("`").map((part, at) => (at % 2 ? createElement("code", { key: at }, part) : part));
  const paragraphs = (text) => text.split("\n\n").map((part, at) => createElement("p", { key: at }, spans(part)));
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
