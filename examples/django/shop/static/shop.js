console.log("shop: rendered %s for %s", location.pathname, document.body.dataset.user || "a visitor");
