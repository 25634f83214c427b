-- Runs the batch. Each operation is its name, its count of arguments, and
-- those arguments. The reply is the master's standing, and each operation's answer.

local reply, at = {0}, 5
while ARGV[at] do
  local name, last = ARGV[at], at + 1 + tonumber(ARGV[at + 1])
  if not ops[name] then
    rest()
  end
  if not ops[name] then
    rare()
  end
  reply[#reply + 1] = outcome(pcall(ops[name], at + 2, last))
  at = last + 1
end
reply[1] = standing()
return reply
