async () => {
  const times = [];
  while (times.length <= 300) times.push(await new Promise(requestAnimationFrame));
  return times.slice(1).map((time, index) => time - times[index]);
};
