-- Runs ARGV[1] and renders its outcome. Tables show the order of pairs.
local function printable(s)
  return (s:gsub('[^ -~]', function(c) return ('\\%03d'):format(c:byte()) end))
end

local function show(v, depth)
  local kind = type(v)
  if kind == 'string' then return '"' .. printable(v) .. '"' end
  if kind == 'function' or kind == 'thread' or kind == 'table' and depth > 4 then return kind end
  if kind ~= 'table' then return tostring(v) end
  local parts = {}
  for key, value in next, v do
    local prefix = key == #parts + 1 and '' or '[' .. show(key, depth + 1) .. ']='
    parts[#parts + 1] = prefix .. show(value, depth + 1)
  end
  return '{' .. table.concat(parts, ', ') .. '}'
end

local function outcome(ok, ...)
  local parts = {...}
  for i = 1, select('#', ...) do parts[i] = show(parts[i], 1) end
  return (ok and '' or 'error ') .. table.concat(parts, ', ')
end

local chunk, fault = loadstring(ARGV[1], '=case')
if not chunk then return 'syntax ' .. printable(fault) end
-- On Redis a collection can change where a removed key lands if it is set again.
collectgarbage('stop')
local text = outcome(pcall(chunk))
collectgarbage('restart')
return text
