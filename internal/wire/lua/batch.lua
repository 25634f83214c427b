-- Runs the batch. Each operation is its name, its count of arguments, and
-- those arguments. The reply is the master's standing, and each operation's answer.

local reply, at = {0}, 5
if freed then
  local _, called = pcall(rest().wake, '', 8, 8, ARGV[7], freed)
  if stateless then
    return called == true and PASSED or OK
  end
end
if freed or start > 5 then
  reply[2], at = OK, 10
end
while ARGV[at] do
  local name, last = ARGV[at], at + 1 + tonumber(ARGV[at + 1])
  if not ops[name] then
    rest()
  end
  if not ops[name] then
    rare()
  end
  reply[#reply + 1] = outcome(pcall(ops[name], at + 2, last))
  at, wanted = last + 1, false
end
reply[1] = standing()
return reply
