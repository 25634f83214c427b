
-- A lone caller's batch is one acquire or one release of one name, and nearly
-- always nothing is in its way. That case ends here, before any operation is
-- defined, and answers "<answer> <standing>": Redis sends a string for much
-- less than a table. Every other case, and every error, goes on to lock.lua.

if not since then
  local ok, answer
  if ARGV[5] == 'acquire_each' and not ARGV[14] and unwanted(10, 10, ARGV[9], true) then
    local _
    ok, _, answer = pcall(grant, ARGV[12], ARGV[7], ARGV[8], 10, 10, 1)
  elseif ARGV[5] == 'release_each' and not ARGV[10] and unwanted(8, 8, ARGV[7]) then
    local value = redis.pcall('GET', ARGV[8])
    ok, answer = type(value) == 'string' and mine(value, ARGV[9]) and redis.pcall('DEL', ARGV[8]) == 1, '-1' -- OK
  end
  if ok then
    return answer .. ' ' .. standing()
  end
end
