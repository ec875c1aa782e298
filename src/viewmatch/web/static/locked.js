// The page for a browser that lacks the token. The content security policy lets no form submit itself.

const form = document.querySelector("form");
form.querySelector(".problem").hidden = !new URLSearchParams(location.search).has("token");
form.onsubmit = (event) => {
  event.preventDefault();
  location.replace(`?${new URLSearchParams({ token: form.token.value.trim() })}`);
};
