// Only a page can write to local storage, so a sign-in that sets it redirects through this one.
const { storage, returnTo } = document.currentScript.dataset;
for (const [key, value] of Object.entries(JSON.parse(storage))) {
  if (value === null) localStorage.removeItem(key);
  else localStorage.setItem(key, value);
}
location.replace(returnTo);
