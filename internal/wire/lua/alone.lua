
-- A lone caller's batch is one acquire of one name, perhaps after a release, and
-- nearly always nothing is in its way. That case ends here, before any operation is defined, and
-- answers "<vote> <standing>": Redis sends a string for much less than a table.
-- Every other case, and every error, goes on to lock.lua.

local wanted = false
if not since and ARGV[start] == 'acquire_each' and not ARGV[start + 9] then
  wanted = not unwanted(start + 5, start + 5, ARGV[start + 4], true)
  if not wanted then
    local ok, _, vote = pcall(grant, ARGV[start + 7], ARGV[start + 2], ARGV[start + 3], start + 5, start + 5, 1)
    if ok then
      return vote .. ' ' .. standing()
    end
  end
end
