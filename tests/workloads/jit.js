// Right answer: hotA 75% and hotB 25% of the two, by their JavaScript names.
function hotA(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function hotB(count) {
  let sum = 1;
  for (let i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

let total = 0;
while (process.cpuUsage().user < 1000 * Number(process.argv[2])) {
  total += hotA(3e6) + hotB(1e6);
}
console.log(process.pid, total);
