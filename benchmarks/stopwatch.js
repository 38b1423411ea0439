([selector, text]) => {
  window.stopwatch = new Promise((resolve) => {
    let start;
    for (const type of ["click", "keydown", "change"])
      addEventListener(type, () => (start ??= performance.now()), { capture: true, once: true });
    const check = () =>
      document.querySelector(selector)?.textContent.includes(text)
        ? resolve(performance.now() - start)
        : requestAnimationFrame(check);
    check();
  });
};
