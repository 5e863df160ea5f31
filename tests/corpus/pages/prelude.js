// Given to each page that is labelled green.
const done = (parent = document.body) =>
  parent.insertAdjacentHTML("beforeend", '<div style="width: 200px; height: 50px; background: #0a0">Done</div>');
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const socket = (query) => new WebSocket(`ws://${location.host}/socket?${query}`);
